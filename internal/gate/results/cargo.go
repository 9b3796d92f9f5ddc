package results

import (
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// cargo reads the output of "cargo test" as it passes, since the stable
// toolchain has no other report. That names no tests under --quiet.
func (s shim) cargo(args []string) int {
	verb := slices.IndexFunc(args, func(arg string) bool { return !strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "+") })
	nameless := slices.ContainsFunc(args, func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return slices.Contains([]string{"-q", "--quiet", "--no-run", "--list", "--format", "-h", "--help"}, name)
	})
	if verb < 0 || args[verb] != "test" && args[verb] != "t" || nameless {
		return s.become(args)
	}
	if only := s.wanted(Cargo); only != nil {
		// A target is no path, so all that counts is the names, which match in part.
		switch names := slices.Concat(slices.Collect(maps.Values(only))...); {
		case len(names) == 0:
			return 0
		case slices.Contains(names, "") || len(names) > 100 || slices.ContainsFunc(names, func(name string) bool { return strings.Contains(name, " ") }):
		case slices.Contains(args, "--"):
			args = slices.Concat(args, names)
		default:
			args = slices.Concat(args, []string{"--"}, names)
		}
	}
	dir, _ := os.Getwd()
	report := s.begin(Cargo, dir)
	if report == nil {
		return s.become(args)
	}
	stream := newCargoStream(dir, report.add)
	lines := &lineWriter{line: stream.line, echo: os.Stdout}
	// Cargo names each target on standard error. That is in order with the tests
	// only through one pipe, which is right only if the command has joined the two.
	stdout, stderr := io.Writer(lines), io.Writer(os.Stderr)
	out, _ := os.Stdout.Stat()
	if errs, _ := os.Stderr.Stat(); os.SameFile(out, errs) {
		stderr = stdout
	}
	status := s.relay(args, stdout, stderr)
	lines.flush()
	stream.end(status)
	report.end(status, !slices.Contains(args, "--no-fail-fast"))
	return status
}

type cargoStream struct {
	dir                            string
	add                            func(Test)
	colour, target, running, entry *regexp.Regexp

	suite, file string
	open, ran   bool // a test binary is running; any has
	tests       []Test
	failure     int // the index of the test whose output is being shown, or -1
	errors      strings.Builder
}

func newCargoStream(dir string, add func(Test)) *cargoStream {
	return &cargoStream{dir: dir, add: add, suite: "cargo test", failure: -1,
		colour:  regexp.MustCompile("\x1b\\[[0-9;]*m|\x1b\\(B"),
		target:  regexp.MustCompile(`^ +(?:Running (?:unittests )?(.+) \(.*[/\\](.+)-[0-9a-f]+(?:\.exe)?\)|Doc-tests (\S+))$`),
		running: regexp.MustCompile(`^running \d+ tests?$`),
		entry:   regexp.MustCompile(`^test (.+?)(?: - should panic| - compile fail| - compile)? \.\.\. (.*)$`),
	}
}

func (s *cargoStream) line(raw []byte) {
	line := strings.TrimRight(string(raw), "\r\n")
	if strings.Contains(line, "\x1b") {
		line = s.colour.ReplaceAllString(line, "")
	}
	name, isFailure := strings.CutSuffix(strings.TrimPrefix(line, "---- "), " stdout ----")
	switch {
	case isFailure:
		name = withoutLine(name)
		s.failure = slices.IndexFunc(s.tests, func(t Test) bool { return t.Name == name && t.Outcome != Passed && t.Message == "" })
	case line == "failures:":
		s.failure = -1
	case s.failure >= 0:
		if t := &s.tests[s.failure]; len(t.Message) < 16*messageBytes && !strings.HasPrefix(line, "note: run with") {
			t.Outcome, t.Message = Failed, t.Message+line+"\n"
		}
	case strings.HasPrefix(line, "test result: "):
		s.endBinary(strings.HasPrefix(line, "test result: ok"), true)
	case s.open && strings.HasPrefix(line, "test "):
		if m := s.entry.FindStringSubmatch(line); m != nil {
			s.tests = append(s.tests, Test{Suite: s.suite, File: s.file, Name: withoutLine(m[1]), Outcome: cargoOutcome(m[2])})
		}
	case s.open && len(s.tests) > 0 && s.tests[len(s.tests)-1].Outcome == Unfinished && (line == "ok" || line == "FAILED"):
		s.tests[len(s.tests)-1].Outcome = cargoOutcome(line) // --nocapture put the test's output between
	case s.running.MatchString(line):
		s.endBinary(false, false)
		s.open, s.ran = true, true
	case s.target.MatchString(line):
		s.endBinary(false, false)
		m := s.target.FindStringSubmatch(line)
		s.suite, s.file = m[2]+" "+filepath.ToSlash(m[1]), filepath.Join(s.dir, m[1])
		if m[3] != "" {
			s.suite = m[3] + " doc-tests"
		}
		// Unit tests may be in any module, and a workspace's paths are its members'.
		if _, err := os.Stat(s.file); err != nil || m[3] != "" || strings.Contains(line, "Running unittests ") {
			s.file = ""
		}
	case !s.ran && s.errors.Len() < 16*messageBytes && (s.errors.Len() > 0 || strings.HasPrefix(line, "error")):
		s.errors.WriteString(line + "\n")
	}
}

// withoutLine drops the line number from a doctest's name, which any edit moves.
func withoutLine(name string) string {
	name, _, _ = strings.Cut(name, " (line ")
	return name
}

func cargoOutcome(word string) Outcome {
	switch {
	case word == "ok":
		return Passed
	case word == "FAILED":
		return Failed
	case strings.HasPrefix(word, "ignored"):
		return Skipped
	}
	return Unfinished
}

// endBinary reports the tests of a test binary, which may not have reached its summary.
func (s *cargoStream) endBinary(passed, summed bool) {
	for _, t := range s.tests {
		if t.Outcome == Unfinished && passed {
			t.Outcome = Passed // its own output hid the word
		}
		s.add(t)
	}
	if s.open && !summed {
		s.add(Test{Suite: s.suite, File: s.file, Outcome: Unfinished, Message: "the target's tests ended early"})
	}
	s.open, s.tests, s.failure = false, nil, -1
}

func (s *cargoStream) end(status int) {
	s.endBinary(false, false)
	if status != 0 && !s.ran {
		s.add(Test{Suite: s.suite, Outcome: Failed, Message: s.errors.String(), Unbuilt: true})
	}
}
