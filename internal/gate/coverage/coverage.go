// Package coverage reads a Go cover profile or an LCOV file and compares it
// with the percentages that an epic asks for.
package coverage

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"epicloop/roles"
)

// A Ratio counts what the tests reached, out of all that was measured.
type Ratio struct{ Covered, Total int }

// Percent is 0 when nothing was measured.
func (r Ratio) Percent() float64 {
	if r.Total == 0 {
		return 0
	}
	return 100 * float64(r.Covered) / float64(r.Total)
}

// String rounds down, so that a near miss never reads as the figure wanted.
func (r Ratio) String() string {
	return fmt.Sprintf("%.1f%% (%d of %d)", math.Floor(r.Percent()*10+1e-9)/10, r.Covered, r.Total)
}

// A Report sums up one file. For a Go profile, Lines counts statements, as
// "go tool cover" does, and Branches is empty.
type Report struct{ Lines, Branches Ratio }

func (r Report) String() string {
	switch {
	case r.Lines.Total == 0:
		return "no lines were measured"
	case r.Branches.Total == 0:
		return fmt.Sprintf("lines %s; the file has no branch data, so branches are not checked", r.Lines)
	}
	return fmt.Sprintf("lines %s, branches %s", r.Lines, r.Branches)
}

// Shortfall says how r falls short of want, or returns "". A report with no
// lines always falls short; one with no branch data never does on branches.
func (r Report) Shortfall(want roles.Coverage) string {
	if r.Lines.Total == 0 {
		return "the coverage file is empty: no lines were measured"
	}
	var short []string
	if r.Lines.Percent() < want.Lines {
		short = append(short, fmt.Sprintf("line coverage is %s, below the %g%% wanted", r.Lines, want.Lines))
	}
	if r.Branches.Total > 0 && r.Branches.Percent() < want.Branches {
		short = append(short, fmt.Sprintf("branch coverage is %s, below the %g%% wanted", r.Branches, want.Branches))
	}
	return strings.Join(short, "; ")
}

const maxLine = 1 << 20

// Read reads either format. A block, line or branch that is listed several
// times counts once, and is covered if any of its records says so.
func Read(r io.Reader) (Report, error) {
	p := profile{lines: tally{}, branches: tally{}}
	var record func(string) error
	in := bufio.NewScanner(r)
	in.Buffer(nil, maxLine)
	for n := 1; in.Scan(); n++ {
		line := strings.TrimSpace(strings.TrimPrefix(in.Text(), "\ufeff"))
		if line == "" || line[0] == '#' {
			continue
		}
		if record == nil {
			switch kind, _, _ := strings.Cut(line, ":"); kind {
			case "mode":
				record = p.goBlock
			case "TN", "SF":
				record = p.lcovRecord
			default:
				return Report{}, fmt.Errorf("line %d: not a Go cover profile or an LCOV file\nhint: have the check write one, with \"go test -coverprofile\" or an lcov reporter", n)
			}
		}
		if err := record(line); err != nil {
			return Report{}, fmt.Errorf("line %d: %w\nhint: the file may be cut short; run the check again", n, err)
		}
	}
	if err := in.Err(); err != nil {
		return Report{}, fmt.Errorf("read coverage: %w", err)
	}
	if p.source != "" {
		return Report{}, errors.New("the last record has no end_of_record\nhint: the file may be cut short; run the check again")
	}
	return Report{p.lines.sum(), p.branches.sum()}, nil
}

type place struct{ file, at string }

type tally map[place]Ratio

func (t tally) add(p place, weight int, hit bool) {
	r := t[p]
	r.Total = weight
	if hit || r.Covered > 0 {
		r.Covered = weight
	}
	t[p] = r
}

func (t tally) sum() (sum Ratio) {
	for _, r := range t {
		sum.Covered += r.Covered
		sum.Total += r.Total
	}
	return sum
}

type profile struct {
	lines, branches tally
	source          string // the file of the open LCOV record
}

// goBlock reads "file:1.2,3.4 statements count". Joined profiles repeat the mode line.
func (p *profile) goBlock(line string) error {
	if strings.HasPrefix(line, "mode:") {
		return nil
	}
	rest, count := cutLast(line, ' ')
	block, size := cutLast(rest, ' ')
	hits, err1 := strconv.ParseUint(count, 10, 64)
	statements, err2 := strconv.ParseUint(size, 10, 31)
	if err1 != nil || err2 != nil || !strings.Contains(block, ":") {
		return errors.New(`want "file:from,to statements count"`)
	}
	p.lines.add(place{at: block}, int(statements), hits > 0)
	return nil
}

// lcovRecord ignores the LF, LH, BRF and BRH totals, which cannot be merged.
func (p *profile) lcovRecord(line string) error {
	var into tally
	var at, count string
	kind, value, _ := strings.Cut(line, ":")
	switch kind {
	case "SF", "end_of_record":
		p.source = value
		return nil
	case "DA":
		into = p.lines
		at, count, _ = strings.Cut(value, ",")
		count, _, _ = strings.Cut(count, ",") // a checksum may follow
	case "BRDA":
		into = p.branches
		if at, count = cutLast(value, ','); count == "-" {
			count = "0" // the branch's block never ran
		}
	default:
		return nil
	}
	if p.source == "" {
		return fmt.Errorf("%s comes before any SF line", kind)
	}
	hits, err := strconv.ParseFloat(count, 64)
	if err != nil || at == "" {
		return fmt.Errorf("%s needs a line number and a count", kind)
	}
	into.add(place{p.source, at}, 1, hits > 0)
	return nil
}

func cutLast(s string, sep byte) (before, after string) {
	i := strings.LastIndexByte(s, sep)
	return s[:max(i, 0)], s[i+1:]
}
