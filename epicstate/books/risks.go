package books

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"epicloop/epicstate/internal/markdown"
)

// A table is the first table of risk-register.md.
type table struct {
	columns []string // in lower case
	rows    [][]string
	last    int // where its last line starts
	end     int
}

// firstTable finds the first table that is not under a heading of past risks.
func (b book) firstTable() (t table, ok bool) {
	past := false
	for _, block := range b.blocks {
		if block.Kind == markdown.Heading {
			past = isOver(block.Title(b.src))
		}
		if block.Kind != markdown.Paragraph || past {
			continue
		}
		previous := ""
		for at, line := range markdown.Lines(b.src[block.Start:block.End]) {
			switch piped := strings.Contains(line, "|"); {
			case ok && !piped:
				return t, true
			case ok:
				t.rows = append(t.rows, cells(line))
			case piped && previous != "" && strings.Contains(line, "-") && strings.Trim(markdown.Flatten(line), "|-: \t") == "":
				t.columns, ok = cells(strings.ToLower(strings.ReplaceAll(previous, "*", ""))), true
			}
			previous, t.last, t.end = line, block.Start+at, block.Start+at+len(line)
		}
		if ok {
			break
		}
	}
	return t, ok
}

// cells splits a row at the bars that are not escaped.
func cells(line string) []string {
	line = strings.ReplaceAll(markdown.Flatten(line), `\|`, "\x00")
	row := strings.Split(strings.TrimSuffix(strings.TrimPrefix(line, "|"), "|"), "|")
	for i, cell := range row {
		row[i] = strings.TrimSpace(strings.ReplaceAll(cell, "\x00", "|"))
	}
	return row
}

// column returns the first column with one of these names, or -1.
func (t table) column(names ...string) int {
	return slices.IndexFunc(t.columns, func(column string) bool { return slices.Contains(names, column) })
}

func (t table) idColumn() int { return t.column("id", "#", "risk id") }

func (t table) riskColumn() int {
	if i := t.column("risk", "risks", "description"); i >= 0 {
		return i
	}
	if t.idColumn() == 0 && len(t.columns) > 1 {
		return 1
	}
	return 0
}

func cell(row []string, i int) string {
	if i < 0 || i >= len(row) {
		return ""
	}
	return row[i]
}

// isOver reports whether a status or heading starts by saying that a risk is past.
func isOver(text string) bool {
	text = strings.ToLower(strings.TrimLeft(text, "*_`~ "))
	return slices.ContainsFunc([]string{"closed", "retired", "resolved", "done", "obsolete", "superseded"}, func(word string) bool {
		return strings.HasPrefix(text, word)
	})
}

// AddRisks adds a task's risks as rows of risk-register.md, except those that
// it already has.
func AddRisks(src []byte, task string, risks []string) []byte {
	b := open(src, "Risk Register")
	t, ok := b.firstTable()
	if !ok {
		b = read(b.append("## Active Risks\n\n| Id | Risk | Impact | Mitigation | Status |\n| --- | --- | --- | --- | --- |\n"))
		if t, ok = b.firstTable(); !ok {
			return src
		}
	}
	at, taskAt := t.riskColumn(), t.column("task", "source")
	origin := ""
	if task = inline(task); task != "" && taskAt < 0 {
		origin = " (" + task + ")"
	}
	known := map[string]bool{}
	for _, row := range t.rows {
		known[cell(row, at)] = true
	}
	highest := 0 // ids of retired risks, wherever they stand, are not used again
	for _, id := range regexp.MustCompile(`\bR-?\d{1,6}\b`).FindAllString(b.src, -1) {
		n, _ := strconv.Atoi(strings.TrimLeft(id, "R-"))
		highest = max(highest, n)
	}
	var lines strings.Builder
	for _, risk := range risks {
		text := inline(risk)
		if isPlaceholder(text) || known[text] || known[text+origin] {
			continue
		}
		known[text] = true
		highest++
		values := map[int]string{t.idColumn(): fmt.Sprint("R", highest), t.column("status", "state"): "open", taskAt: task}
		values[at] = text + origin
		for i := range t.columns {
			lines.WriteString("| " + strings.ReplaceAll(values[i], "|", `\|`) + " ")
		}
		lines.WriteString("|\n")
	}
	if lines.Len() == 0 {
		return src
	}
	start := t.end
	if len(t.rows) == 1 && !slices.ContainsFunc(t.rows[0], func(text string) bool { return !isPlaceholder(text) && text != "open" }) {
		start = t.last
	}
	return []byte(b.put(start, t.end, lines.String()))
}

// Risks returns the risks of risk-register.md that are not closed or retired, each
// with its mitigation if it has one.
func Risks(src []byte) []string {
	t, _ := read(string(src)).firstTable()
	var risks []string
	for _, row := range t.rows {
		if text := cell(row, t.riskColumn()); !isPlaceholder(text) && !isOver(cell(row, t.column("status", "state"))) {
			if mitigation := cell(row, t.column("mitigation")); !isPlaceholder(mitigation) {
				text = strings.TrimSuffix(text, ".") + ". Mitigation: " + mitigation
			}
			risks = append(risks, unescape(text))
		}
	}
	return risks
}
