package results_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"epicloop/internal/gate"
	"epicloop/internal/gate/experiment"
	"epicloop/internal/gate/results"
	"epicloop/internal/test/runnertest"
	"epicloop/roles"
)

func TestMain(m *testing.M) {
	results.ServeShim()
	os.Exit(m.Run())
}

// A project is a folder in which checks run.
type project struct {
	gate.Checker
	t *testing.T
}

func newProject(t *testing.T, program, archive string) project {
	t.Parallel()
	dir := filepath.Join(runnertest.Folder(t, program), "my project")
	runnertest.Write(t, dir, archive)
	return project{runnertest.Checker(t, dir), t}
}

func (p project) write(archive string) { runnertest.Write(p.t, p.Dir, archive) }

func (p project) run(command string, only ...results.ID) experiment.Observation {
	p.t.Helper()
	seen, err := p.Observe(p.t.Context(), roles.Check{Command: command, Source: roles.EpicCheck}, only)
	if err != nil {
		p.t.Fatal(err)
	}
	return seen
}

func (p project) output(seen experiment.Observation) string {
	content, _ := os.ReadFile(seen.Receipt.Log)
	return string(content)
}

// want runs a command, and compares its exit code and its results, one a line in any order.
func (p project) want(command string, code int, lines string, only ...results.ID) experiment.Observation {
	p.t.Helper()
	seen := p.run(command, only...)
	var got, want []string
	for _, report := range seen.Run.Reports {
		if !report.Ended {
			got = append(got, fmt.Sprintf("%s did not end", report.Runner))
		}
	}
	for test := range seen.Run.Tests() {
		line := fmt.Sprintf("%s %s", test.Outcome, test)
		if test.Unbuilt {
			line += " (unbuilt)"
		}
		got = append(got, line)
	}
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		want = append(want, strings.TrimSpace(line))
	}
	slices.Sort(got)
	slices.Sort(want)
	if seen.Receipt.ExitCode != code || !slices.Equal(got, want) {
		p.t.Errorf("%s: exit code %d, want %d; results:\n%s\nwant:\n%s\noutput:\n%s",
			command, seen.Receipt.ExitCode, code, strings.Join(got, "\n"), strings.Join(want, "\n"), p.output(seen))
	}
	return seen
}

// wantMessage checks the message of the first failure in the receipt, which has no path of the work tree.
func (p project) wantMessage(seen experiment.Observation, part string) {
	p.t.Helper()
	if failures := seen.Receipt.Tests.Failures; len(failures) == 0 || !strings.Contains(failures[0].Message, part) || strings.Contains(failures[0].Message, p.Dir) {
		p.t.Errorf("%s: the first failure does not say %q: %+v", seen.Receipt.Command, part, failures)
	}
}

// wantUnchanged checks that a command ends and reads as it does with no collector, but for numbers.
func (p project) wantUnchanged(seen experiment.Observation) {
	p.t.Helper()
	cmd := exec.Command("bash", "-c", seen.Receipt.Command)
	cmd.Dir, cmd.Env = p.Dir, append(os.Environ(), p.Env...)
	plain, _ := cmd.CombinedOutput()
	noise := regexp.MustCompile(`\(cached\)|[\d.:]+ ?m?s?|(?m)^(plugins|Time): .*\n`)
	got, want := noise.ReplaceAllString(p.output(seen), ""), noise.ReplaceAllString(string(plain), "")
	if code := cmd.ProcessState.ExitCode(); code != seen.Receipt.ExitCode || got != want {
		p.t.Errorf("%s: exit code %d and\n%s\nbut with no collector, %d and\n%s", seen.Receipt.Command, seen.Receipt.ExitCode, p.output(seen), code, plain)
	}
}

const goProject = `
-- go.mod --
module example.invalid/m
go 1.24
-- a/a_test.go --
package a

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestSeesNoCollector(t *testing.T) {
	fmt.Println("--- FAIL: TestThatIsOnlyText (0.00s)")
	for _, entry := range os.Environ() {
		if strings.Contains(entry, "epicloop-results-") {
			t.Error(entry)
		}
	}
}

func TestSkips(t *testing.T) { t.Skip("not here") }
-- b/b_test.go --
package b

import "testing"

func TestQuiet(t *testing.T) { t.Log("shown only with -v") }

func TestRows(t *testing.T) {
	t.Run("good", func(t *testing.T) {})
	t.Run("bad one", func(t *testing.T) { t.Error("got 1, want 2") })
}
-- c/c.go --
package c
`

func TestGo(t *testing.T) {
	p := newProject(t, "go", goProject)
	const a = "passed a/a_test.go: TestSeesNoCollector\nskipped a/a_test.go: TestSkips\n"
	const rows = "failed b/b_test.go: TestRows\npassed b/b_test.go: TestRows/good\nfailed b/b_test.go: TestRows/bad_one\n"
	const b = rows + "passed b/b_test.go: TestQuiet\n"
	seen := p.want("go test ./...", 1, a+b)
	p.wantUnchanged(seen)
	p.wantMessage(seen, "got 1, want 2")
	if summary := seen.Receipt.Tests; summary.Passed != 3 || summary.Failed != 1 || summary.Skipped != 1 {
		t.Errorf("summary: %+v", summary)
	}
	if stored, err := gate.Observed(p.Dir, seen.Receipt); err != nil || !slices.Equal(slices.Collect(stored.Run.Tests()), slices.Collect(seen.Run.Tests())) {
		t.Errorf("stored: %+v, %v", stored, err)
	}
	p.wantUnchanged(p.want("go test -C b -run Quiet -v", 0, "passed b/b_test.go: TestQuiet"))
	p.wantUnchanged(p.want("cd b && go test -count 2 -run Rows/good", 0, "passed b/b_test.go: TestRows\npassed b/b_test.go: TestRows/good"))
	p.want(`go test -json ./a | grep -q '"Action":"skip"'`, 0, a)
	p.write("-- Makefile --\ntest:\n\tgo test ./a | grep '^ok'\n")
	p.want("make test", 0, a)

	p.want("go test -timeout 1m ./... -v", 1, rows, results.ID{Runner: results.Go, Suite: "b", Name: "TestRows"})
	p.want("go test ./a", 0, "", results.ID{Runner: results.Go, Suite: "b"})

	p.write("-- c/c.go --\npackage c\nimport \"fmt\"\nvar _ = fmt.Sprintf(\"%d\", \"text\")\n")
	p.wantUnchanged(p.want("go vet ./c", 1, ""))
}

func TestGoThatEndsAbnormally(t *testing.T) {
	p := newProject(t, "go", `
-- go.mod --
module m
go 1.24
-- exits/x_test.go --
package x
import ("os"; "testing")
func init() { os.Exit(0) }
func TestNever(t *testing.T) {}
-- broken/x_test.go --
package x
import "testing"
func TestNever(t *testing.T) { missing() }
-- panics/x_test.go --
package x
import "testing"
func TestFirst(t *testing.T) { panic("at once") }
func TestNever(t *testing.T) {}
`)
	p.wantUnchanged(p.want("go test ./exits", 0, "unfinished package exits"))
	seen := p.want("go test ./broken", 1, "failed package broken (unbuilt)")
	p.wantUnchanged(seen)
	p.wantMessage(seen, "undefined: missing")
	p.wantMessage(p.want("go test ./panics", 1, "failed panics/x_test.go: TestFirst\nunfinished package panics"), "panic: at once")
}

func TestPytest(t *testing.T) {
	p := newProject(t, "pytest", `
-- pytest.ini --
-- tests/test_a.py --
import os, subprocess, sys
import pytest

def test_runs_pytest_itself():
    assert "epicloop-results-" not in os.environ["PATH"] + os.environ.get("NODE_OPTIONS", "")
    assert subprocess.call([sys.executable, "-m", "pytest", "tests/test_b.py"]) == 1

@pytest.mark.xfail
def test_expected():
    assert False
-- tests/test_b.py --
import pytest

@pytest.fixture
def leaky():
    yield
    raise RuntimeError("in teardown")

class TestRows:
    @pytest.mark.parametrize("n", [1, 2])
    def test_row(self, n):
        assert n == 1

def test_leaks(leaky):
    pass
`)
	const rows = "passed tests/test_b.py: TestRows::test_row[1]\nfailed tests/test_b.py: TestRows::test_row[2]\n"
	const b = rows + "failed tests/test_b.py: test_leaks\n"
	const all = b + "passed tests/test_a.py: test_runs_pytest_itself\nskipped tests/test_a.py: test_expected"
	p.wantMessage(p.want("pytest -W error", 1, all), "assert 2 == 1")
	p.wantUnchanged(p.want("cd tests && PYTHONPATH=.. pytest --tb=line test_b.py", 1, b))
	p.want("pytest -x tests/test_b.py", 1, rows+"pytest did not end")
	p.want("PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 pytest tests/test_b.py", 1, "")

	only := results.ID{Runner: results.Pytest, Suite: "tests/test_b.py", Name: "TestRows::test_row"}
	p.want("pytest -n 2", 1, rows, only)
	p.want("pytest tests/test_a.py", 0, "", only)

	p.write("-- tests/test_a.py --\nfrom os import missing\n")
	p.wantMessage(p.want("pytest", 2, "failed tests/test_a.py (unbuilt)\npytest did not end"), "cannot import name 'missing'")
	p.write("-- conftest.py --\nimport os\nos._exit(0)\n")
	p.want("pytest", 0, "pytest did not end")
}

// javascript is a project for any of the three runners, given how it gets their functions.
func javascript(imports string) string {
	return `
-- a.test.js --
` + imports + `
test('sees no collector', () => {
  const { PATH, NODE_OPTIONS, PYTHONPATH } = process.env;
  if ((PATH + NODE_OPTIONS + PYTHONPATH).includes('epicloop-results-')) throw new Error(PATH + NODE_OPTIONS + PYTHONPATH);
});
test.skip('skips', () => {});
-- b.test.js --
` + imports + `
describe('rows', () => {
  test('twin', () => {});
  test('twin', () => { throw new Error('got 1, want 2'); });
});
`
}

const (
	jsA = "passed a.test.js: sees no collector\nskipped a.test.js: skips\n"
	jsB = "passed b.test.js: rows > twin\nfailed b.test.js: rows > twin\n"
)

func TestVitest(t *testing.T) {
	p := newProject(t, "vitest", javascript("import { describe, test } from 'vitest';")+`
-- package.json --
{"type": "module", "scripts": {"test": "vitest run"}}
-- vitest.config.js --
export default { test: { reporters: ['dot', ['junit', { outputFile: 'own.xml' }]] } };
`)
	p.wantMessage(p.want("npm test", 1, jsA+jsB), "got 1, want 2")
	if _, err := os.Stat(filepath.Join(p.Dir, "own.xml")); err != nil {
		t.Errorf("the project's own reporter did not run: %v", err)
	}
	p.wantUnchanged(p.want("vitest run --reporter=verbose a.test", 0, jsA))
	p.want("vitest run --sequence.shuffle", 0, jsA, results.ID{Runner: results.Vitest, Suite: "a.test.js"})
	p.write("-- b.test.js --\nimport './missing.js';\n")
	p.wantMessage(p.want("vitest run b.test", 1, "failed b.test.js (unbuilt)"), "missing.js")
}

func TestJest(t *testing.T) {
	p := newProject(t, "jest", javascript("")+`
-- package.json --
{"scripts": {"test": "NODE_OPTIONS=--no-warnings jest --maxWorkers=2"}, "jest": {"testResultsProcessor": "./own.js", "transform": {}}}
-- own.js --
module.exports = (results) => { console.log('own processor saw', results.numTotalTests > 0); return results; };
`)
	p.wantMessage(p.want("npm test", 1, jsA+jsB), "got 1, want 2")
	seen := p.want("jest --json --outputFile=own.json -- a.test", 0, jsA)
	p.wantUnchanged(seen)
	if !strings.Contains(p.output(seen), "own processor saw true") {
		t.Errorf("the project's own processor did not run:\n%s", p.output(seen))
	}
	p.want("jest", 0, jsA, results.ID{Runner: results.Jest, Suite: "a.test.js"})
	p.write("-- a.test.js --\nprocess.exit(0);\n-- b.test.js --\nrequire('./missing');\n")
	p.want("jest a.test", 0, "jest did not end")
	p.wantMessage(p.want("jest b.test", 1, "failed b.test.js (unbuilt)"), "Cannot find module")
}

func TestNode(t *testing.T) {
	p := newProject(t, "node", javascript("const { describe, test } = require('node:test');")+`
-- package.json --
{"scripts": {"test": "node --test"}}
-- script.js --
console.log(process.argv.slice(2), process.execArgv, process.env.NODE_OPTIONS);
`)
	p.wantMessage(p.want("npm test", 1, jsA+jsB), "got 1, want 2")
	p.wantUnchanged(p.want("node --test a.test.js", 0, jsA))
	p.wantUnchanged(p.want("node --test --test-reporter dot a.test.js", 0, jsA))
	p.wantUnchanged(p.want("node --test-reporter=spec --test-reporter-destination=stderr --test a.test.js", 0, jsA))
	p.wantUnchanged(p.want("node script.js --test", 0, ""))
	p.wantUnchanged(p.run("node --experimental-permission --no-warnings -p 1"))

	only := results.ID{Runner: results.Node, Suite: "a.test.js"}
	p.want("node --test", 0, jsA, only)
	p.want("node --test b.test.js", 0, "", only)

	p.write("-- a.test.js --\nprocess.exit(0);\n-- b.test.js --\nrequire('./missing');\n")
	p.wantMessage(p.want("node --test", 1, "passed a.test.js\nfailed b.test.js (unbuilt)"), "Cannot find module")
}

func TestCargo(t *testing.T) {
	p := newProject(t, "cargo", `
-- Cargo.toml --
[package]
name = "calc"
version = "0.1.0"
edition = "2021"
-- src/lib.rs --
/// `+"```"+`
/// assert_eq!(calc::one(), 1);
/// `+"```"+`
pub fn one() -> i32 { 1 }

#[test]
#[should_panic]
fn panics() { panic!() }

#[test]
#[ignore = "slow"]
fn slow() {}
-- tests/it.rs --
#[test]
fn two() {
    println!("test forged ... ok");
    assert_eq!(calc::one(), 2, "got 1, want 2");
}
`)
	const unit = "passed calc src/lib.rs: panics\nskipped calc src/lib.rs: slow\n"
	p.wantMessage(p.want("cargo test --offline --no-fail-fast", 101, unit+"failed tests/it.rs: two\npassed calc doc-tests: src/lib.rs - one"), "got 1, want 2")
	p.want("cargo test --offline", 101, unit+"failed tests/it.rs: two\ncargo did not end")
	p.wantUnchanged(p.want("cargo test --offline --lib -- --test-threads=1", 0, unit))
	p.want("cargo test --offline", 0, "passed calc src/lib.rs: panics", results.ID{Runner: results.Cargo, Suite: "calc src/lib.rs", Name: "panics"})
	p.want("cargo test --offline --lib -q", 0, "")
	p.write("-- tests/it.rs --\n#[test]\nfn two() { std::process::exit(0) }\n")
	p.want("cargo test --offline --test it -- --test-threads=2", 0, "unfinished tests/it.rs")
	p.write("-- tests/it.rs --\n#[test]\nfn two() { calc::missing() }\n")
	p.wantMessage(p.want("cargo test --offline --no-fail-fast", 101, "failed cargo test (unbuilt)"), "missing")
}

func TestJUnit(t *testing.T) {
	p := newProject(t, "pytest", `
-- out/stale.xml --
<testsuite name="old"><testcase name="stale"/></testsuite>
-- test_a.py --
import pytest
def test_passes(): pass
def test_fails(): assert 1 == 2
def test_skips(): pytest.skip()
-- nested.xml --
<?xml version="1.0" encoding="ISO-8859-1"?>
<testsuites><testsuite name="outer"><testsuite name="inner">
<testcase name="errs" file="./src/a.php"><error message="no database"/></testcase>
</testsuite></testsuite></testsuites>
`)
	p.Reports = []string{"./out/**/*.xml"}
	p.wantMessage(p.want("pytest -p no:epicloop --junitxml=out/a.xml", 1,
		"passed test_a: test_passes\nfailed test_a: test_fails\nskipped test_a: test_skips"), "assert 1 == 2")
	p.wantMessage(p.want("cp nested.xml out", 0, "failed src/a.php: errs"), "no database")
	p.want("head -n 3 nested.xml > out/cut.xml", 0, "failed src/a.php: errs\njunit did not end")
}

func TestUnknownRunner(t *testing.T) {
	p := newProject(t, "bash", "-- test.sh --\n#!/bin/sh\nexit 3\n")
	if seen := p.want("./test.sh", 3, ""); seen.Run.Known() || seen.Receipt.Tests.File != "" {
		t.Errorf("there are results: %+v", seen)
	}
}

// A sandbox may close the temporary folder too.
func TestCommandsDoNotNeedTheReports(t *testing.T) {
	p := newProject(t, "pytest", goProject+javascript("const { describe, test } = require('node:test');")+"-- test_a.py --\ndef test_a(): pass\n")
	p.want(`rm -r "${PATH%%/bin:*}/reports"; go test ./a; pytest -q; node --test a.test.js`, 0, "")
}

// Version managers' launchers search the PATH that they are given, or go ahead of it.
func TestVersionManagers(t *testing.T) {
	p := newProject(t, "node", javascript("const { describe, test } = require('node:test');")+`
-- package.json --
{"scripts": {"test": "node --test a.test.js"}}
-- manager/node --
#!/bin/bash
PATH=${PATH//"${0%/*}:"/} exec node "$@"
-- manager/npm --
#!/bin/bash
PATH=$REAL_PATH:$PATH exec npm "$@"
`)
	p.Env = append(p.Env, "REAL_PATH="+os.Getenv("PATH"), "PATH="+filepath.Join(p.Dir, "manager")+":"+os.Getenv("PATH"))
	p.want("node -e 'process.exit(7)'", 7, "")
	p.want("npm test", 0, jsA)
}

func TestShimsPassOnInputAndDeath(t *testing.T) {
	p := newProject(t, "node", `
-- go.mod --
module m
-- a_test.go --
package m
import ("os"; "syscall"; "testing")
func TestKillsGo(t *testing.T) { syscall.Kill(os.Getppid(), syscall.SIGKILL) }
`)
	if seen := p.run("go test -count=1 ."); seen.Receipt.ExitCode != 137 && seen.Receipt.ExitCode != -1 || seen.Run.Reports[0].Ended {
		t.Errorf("after go was killed: %+v", seen)
	}
	p.want(`echo in | node -e 'process.stdin.pipe(process.stdout)' | grep -qx in`, 0, "")
}
