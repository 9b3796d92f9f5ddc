package results

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
)

// A goStream reads the events of "go test -json", and prints what the command
// would have printed without that flag.
type goStream struct {
	json, verbose bool
	local         bool // no packages were named, so go hides nothing of one that passes
	done          func(importPath string, tests []Test)

	packages map[string]*goPackage
	queue    []*goPackage // those not yet printed in full, in go's order
	built    map[string]string
	failed   bool
}

type goPackage struct {
	importPath string
	tests      []Test
	index      map[string]int // into tests, for -count repeats them
	running    map[string]*goRunning
	shown      strings.Builder
	last       string // the line that sums the package up
	closed     bool   // the testing package reached its PASS or FAIL
	ended      bool
}

type goRunning struct {
	verdict string          // its "--- FAIL" line
	logged  strings.Builder // what is shown only if it fails
	message strings.Builder
}

type goEvent struct{ Action, Package, Test, Output, ImportPath, FailedBuild string }

func newGoStream(g goTest, done func(string, []Test)) *goStream {
	return &goStream{json: g.has("json"), verbose: g.has("v"), local: len(g.packages) == 0, done: done,
		packages: map[string]*goPackage{}, built: map[string]string{}}
}

func (s *goStream) line(line []byte) {
	var e goEvent
	event := json.Unmarshal(line, &e) == nil && e.Action != ""
	if s.json || !event {
		_, _ = os.Stdout.Write(line)
	}
	if e.Action == "build-output" {
		if s.built[e.ImportPath] += e.Output; !s.json {
			_, _ = os.Stderr.WriteString(e.Output)
		}
	}
	if !event || e.Package == "" {
		return
	}
	p := s.packages[e.Package]
	if p == nil {
		p = &goPackage{importPath: e.Package, index: map[string]int{}, running: map[string]*goRunning{}}
		s.packages[e.Package], s.queue = p, append(s.queue, p)
	}
	if e.Action == "output" && s.verbose {
		p.shown.WriteString(e.Output)
	}
	switch outcome := goOutcome(e.Action); {
	case e.Action == "run":
		p.running[e.Test] = &goRunning{}
	case e.Action == "output":
		s.output(p, e)
	case outcome != "" && e.Test != "":
		s.endTest(p, e.Test, outcome)
	case outcome != "":
		s.endPackage(p, outcome, s.built[e.FailedBuild])
	}
	s.print()
}

func goOutcome(action string) Outcome {
	switch action {
	case "pass":
		return Passed
	case "fail":
		return Failed
	case "skip":
		return Skipped
	}
	return ""
}

func (s *goStream) output(p *goPackage, e goEvent) {
	t, text := p.running[e.Test], e.Output
	frame := func(starts ...string) bool {
		return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(strings.TrimLeft(text, " "), start+" ") })
	}
	switch {
	case frame("=== RUN", "=== PAUSE", "=== CONT", "=== NAME", "=== ATTR", "=== ARTIFACTS"):
		return
	case t == nil:
		p.last, p.closed = text, p.closed || text == "PASS\n" || text == "FAIL\n"
	case frame("--- PASS:", "--- FAIL:", "--- SKIP:"):
		t.verdict = strings.TrimLeft(text, " ")
		return
	default:
		if t.message.Len() < 1<<20 {
			t.message.WriteString(strings.TrimPrefix(text, "    "))
		}
		// What a test logs is indented, and what it prints is mostly not.
		if strings.HasPrefix(text, "    ") || t.verdict != "" {
			t.logged.WriteString(text)
			return
		}
	}
	if !s.verbose {
		p.shown.WriteString(text)
	}
}

func (s *goStream) endTest(p *goPackage, name string, outcome Outcome) {
	t, result := p.running[name], Test{Name: name, Outcome: outcome}
	delete(p.running, name)
	if t != nil && result.Bad() {
		result.Message = t.message.String()
		if !s.verbose {
			p.showFailure(name, t.verdict+t.logged.String())
		}
	}
	if i, ok := p.index[name]; !ok {
		p.index[name], p.tests = len(p.tests), append(p.tests, result)
	} else if result.Bad() {
		p.tests[i] = result
	}
}

// showFailure puts a subtest's failure under its parent, and a test's in the output.
func (p *goPackage) showFailure(name, text string) {
	for i := len(name) - 1; i > 0; i-- {
		if parent := p.running[name[:i]]; name[i] == '/' && parent != nil {
			for line := range strings.Lines(text) {
				parent.logged.WriteString("    " + line)
			}
			return
		}
	}
	p.shown.WriteString(text)
}

func (s *goStream) endPackage(p *goPackage, outcome Outcome, buildOutput string) {
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(p.running))) {
		s.endTest(p, name, Unfinished)
	}
	suite := Test{Outcome: Failed, Message: p.shown.String()}
	switch {
	case strings.HasSuffix(p.last, " failed]\n"):
		suite.Message, suite.Unbuilt = buildOutput, true
	case outcome == Skipped || outcome == Passed && (p.closed || !strings.HasPrefix(p.last, "ok")):
		suite.Outcome = "" // it passed, or has no test files
	case !p.closed:
		suite.Outcome, suite.Message = Unfinished, "the package's tests ended early\n"+suite.Message
	case slices.ContainsFunc(p.tests, Test.Bad):
		suite.Outcome = ""
	}
	if suite.Outcome != "" {
		p.tests = append(p.tests, suite)
	}
	if outcome == Passed && !s.verbose && !s.local {
		p.shown.Reset()
		p.shown.WriteString(p.last)
	}
	p.ended, s.failed = true, s.failed || outcome == Failed
	delete(s.packages, p.importPath)
	s.done(p.importPath, p.tests)
}

// print shows the packages in order, as far as it is known what to show.
func (s *goStream) print() {
	for len(s.queue) > 0 {
		p := s.queue[0]
		if (p.ended || s.verbose || s.local) && p.shown.Len() > 0 {
			if !s.json {
				_, _ = os.Stdout.WriteString(p.shown.String())
			}
			p.shown.Reset()
		}
		if !p.ended {
			return
		}
		s.queue = s.queue[1:]
	}
}

// end closes the stream of a command that exited with this status.
func (s *goStream) end(status int) {
	for _, p := range s.queue {
		if !p.ended {
			s.endPackage(p, Unfinished, "")
		}
	}
	if s.print(); status != 0 && s.failed && !s.local && !s.json {
		_, _ = os.Stdout.WriteString("FAIL\n")
	}
}
