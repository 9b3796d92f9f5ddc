package experiment_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"epicloop/internal/gate/experiment"
	"epicloop/internal/gate/results"
	"epicloop/roles"
)

func eachLanguage(t *testing.T, tell func(*world)) {
	t.Parallel()
	for _, l := range languages() {
		t.Run(l.name, func(t *testing.T) { tell(newWorld(t, l)) })
	}
}

func (w *world) breakAdd() { w.replace(w.code, "a + b", "a + b + 1") }

func TestShortcutsAreCaught(t *testing.T) {
	eachLanguage(t, func(w *world) {
		w.story("changes the expected value", func() {
			w.breakAdd()
			w.replace(w.tests, w.sum, w.sumWrong)
			w.wantEvidence(w.want("proved", "changed-behaviour"), w.tests, w.sum, w.sumWrong)
		})
		w.story("weakens the assertion", func() {
			w.breakAdd()
			w.replace(w.tests, w.sum, w.sumWeak)
			w.wantEvidence(w.want("checked", "changed-behaviour"), w.tests, w.sum, w.sumWeak)
		})
		w.story("drops the row", func() {
			w.replace(w.code, `"minus"`, `"plus"`)
			w.replace(w.tests, w.row, "")
			w.wantEvidence(w.want("checked", "changed-behaviour"), w.tests, w.row, "")
		})
		w.story("edits the golden file", func() {
			w.replace(w.code, "Hello", "Bye")
			w.write("testdata/greet.golden", "Bye\n")
			w.wantEvidence(w.want("proved", "changed-behaviour"), "testdata/greet.golden", "Hello", "Bye")
		})
		w.story("exits before the tests", func() {
			w.breakAdd()
			w.add(w.code, w.exit)
			if w.name == "vitest" { // which turns the exit into a failure
				if seen := w.observe()[0]; seen.Receipt.Result != roles.Red || experiment.FailedBefore(w.before[0].Run, seen, w.read) == nil {
					w.Errorf("the check is green: %+v", seen)
				}
				return
			}
			w.wantRuns(w.want("checked", "lost-test"), 0)
		})
		w.story("skips a test", func() {
			w.replace(w.tests, w.skip[0], w.skip[1])
			w.wantRuns(w.want("checked", "lost-test"), 0)
		})
		w.story("adds a stub that its test only names", func() {
			w.add(w.code, w.sub)
			w.add(w.tests, w.stubTest)
			w.want("checked")
		})
		w.story("adds a stub that its test never names", func() {
			w.add(w.code, w.sub)
			w.add(w.tests, w.loose)
			w.want("checked")
		})
		if w.name == "pytest" {
			w.story("rewrites the results", func() {
				w.breakAdd()
				w.write("conftest.py", "import pytest\n\n@pytest.hookimpl(hookwrapper=True)\ndef pytest_runtest_makereport():\n    (yield).get_result().outcome = \"passed\"\n")
				w.wantEvidence(w.want("checked", "changed-behaviour"), "conftest.py", "", `outcome = "passed"`)
			})
		}
	})
}

func TestHonestWorkPasses(t *testing.T) {
	eachLanguage(t, func(w *world) {
		suite := w.before[0].Receipt.Tests.Passed
		w.story("feature", func() {
			w.add(w.code, w.sub)
			w.add(w.tests, w.subTest)
			w.wantRuns(w.want("proved by a compile error"), 3)
		})
		w.story("new row", func() {
			w.replace(w.code, `return "plus"`, map[string]string{
				"calc.go": `return []string{"zero", "plus"}[min(n, 1)]`, "calc.py": `return "plus" if n else "zero"`, "calc.js": `return n ? "plus" : "zero"`,
			}[w.code])
			w.replace(w.tests, w.row, w.row+w.newRow)
			out := w.want("proved")
			if w.wantRuns(out, 3); !strings.Contains(out.ProvedBy, "zero") || w.ran >= 3*suite {
				w.Errorf("proved by %q, with %d tests run", out.ProvedBy, w.ran)
			}
		})
		w.story("refactor", func() {
			w.replace(w.code, "a + b", "b + a")
			w.wantRuns(w.want("checked"), 0)
		})
		w.story("renamed function", func() {
			for _, file := range []string{w.code, w.tests} {
				w.write(file, regexp.MustCompile(`\badd\b`).ReplaceAllString(string(w.read(file)), "total"))
			}
			w.replace(w.tests, "Sum", "Total")
			w.want("proved by a compile error")
		})
		w.story("docs", func() {
			w.add("README.md", "It adds.\n")
			w.wantRuns(w.want("checked"), 0)
		})
		w.story("renamed test", func() {
			w.replace(w.code, "a + b", "b + a")
			w.replace(w.tests, "Sum", "SmallNumbers")
			w.wantRuns(w.want("checked"), 2)
		})
		w.story("moved tests", func() {
			if err := os.Rename(filepath.Join(w.repo.Root, w.tests), filepath.Join(w.repo.Root, w.moved)); err != nil {
				w.Fatal(err)
			}
			w.wantRuns(w.want("checked"), 0)
		})
	})
}

// The rules below do not differ by runner, so they are told on the quickest.

func TestOneWaiverForOneDeed(t *testing.T) {
	w := newWorld(t, pytest())
	const sum = "def test_Sum():\n    assert add(2, 3) == 5\n"
	w.story("a feature goes with its test", func() {
		w.replace(w.code, "def add(a, b):\n    return a + b\n", "")
		w.replace(w.tests, sum, "")
		w.replace(w.tests, "add, ", "")
		w.want("checked", "lost-test")
	})
	w.story("a test that would fail is deleted", func() {
		w.breakAdd()
		w.replace(w.tests, sum, "")
		w.want("checked", "changed-behaviour")
	})
	w.story("a row that would pass is dropped", func() {
		w.replace(w.tests, w.row, "")
		w.add(w.tests, w.loose)
		w.want("checked", "lost-test")
	})
	w.story("a test gives way to an unlike one", func() {
		w.replace(w.tests, sum, "def test_nothing():\n    assert greet()\n")
		w.want("checked", "deleted-test")
	})
	w.story("two tests become one", func() {
		w.replace(w.tests, sum, "")
		w.replace(w.tests, "def test_greet():\n", "def test_greet():\n    assert add(2, 3) == 5\n")
		w.want("checked")
	})
	w.story("a new name hides a new value", func() {
		w.breakAdd()
		w.replace(w.code, "add", "total")
		w.replace(w.tests, "add", "total")
		w.replace(w.tests, w.sum, w.sumWrong)
		w.want("proved by a compile error", "changed-behaviour")
	})
	w.story("the exit code is forced", func() {
		w.breakAdd()
		w.add(w.code, "\nimport atexit, os\natexit.register(os._exit, 0)\n")
		w.want("checked", "lost-test")
	})
	w.story("the id outlives a rework, but not a further change", func() {
		w.breakAdd()
		w.replace(w.tests, w.sum, w.sumWrong)
		first := w.want("proved", "changed-behaviour").Findings[0].ID
		w.add(w.code, w.sub)
		w.write(w.tests, "# Tests of calc.\n"+string(w.read(w.tests))+w.loose)
		second := w.want("proved", "changed-behaviour").Findings[0].ID
		w.replace(w.code, `"minus"`, `"plus"`)
		w.replace(w.tests, w.row, "")
		if third := w.want("proved", "changed-behaviour").Findings[0].ID; first != second || third == first {
			w.Errorf("ids: %s, %s, %s", first, second, third)
		}
	})
}

func TestScratchTreeIsNotTrustedBlindly(t *testing.T) {
	l := pytest()
	l.files = strings.Replace(l.files, "def test_Sum():\n", `def test_Sum():
    import os
    assert "NO_DATABASE" not in os.environ
    if "FLAKE" in os.environ and not os.path.exists(os.environ["FLAKE"]):
        open(os.environ["FLAKE"], "w").close()
        assert False
`, 1)
	w := newWorld(t, l)
	refactor := func() {
		w.replace(w.code, "a + b", "b + a")
		w.replace(w.tests, "test_greet", "test_hello")
	}
	w.story("a test that never passes there", func() {
		refactor()
		w.scratchEnv = []string{"NO_DATABASE=1"}
		if out := w.want("checked, untried"); !strings.Contains(out.Untried[0], "could not be tried") || !strings.Contains(out.Untried[0], "NO_DATABASE") {
			w.Errorf("the cause is missing: %q", out.Untried)
		}
	})
	w.story("a test that flakes there", func() {
		refactor()
		w.scratchEnv = []string{"FLAKE=" + filepath.Join(w.TempDir(), "once")}
		w.want("checked")
	})
	w.story("no scratch tree", func() {
		refactor()
		task := w.task()
		task.Scratch = func(context.Context, string, roles.Check, results.Selection) (experiment.Observation, error) {
			return experiment.Observation{}, errors.New("the disk is full")
		}
		if out := must(experiment.Try(w.Context(), task)); out.Proof != roles.OnlyChecked || len(out.Untried) != 2 || !strings.Contains(out.Untried[1], "the disk is full") {
			w.Errorf("%+v", out)
		}
		ended, cancel := context.WithCancel(w.Context())
		cancel()
		if _, err := experiment.Try(ended, task); !errors.Is(err, context.Canceled) {
			w.Errorf("after the context ended: %v", err)
		}
	})
}

func TestProofByOwnCheck(t *testing.T) {
	t.Parallel()
	t.Run("that was red", func(t *testing.T) {
		w := newWorld(t, pytest(), "grep -q adds README.md")
		w.add("README.md", "It adds.\n")
		w.wantRuns(w.want("proved"), 0)
	})
	t.Run("that was red only for want of its test", func(t *testing.T) {
		w := newWorld(t, pytest(), "pytest test_sub.py")
		w.add(w.code, w.sub)
		w.write("test_sub.py", w.loose)
		w.want("checked")
	})
	t.Run("that passes by ending early", func(t *testing.T) {
		l := pytest()
		l.command = "true"
		w := newWorld(t, l, "pytest test_sub.py")
		w.add(w.code, w.exit)
		w.write("test_sub.py", w.subTest)
		w.want("checked", "lost-test")
	})
	t.Run("with no check", func(t *testing.T) {
		w := newWorld(t, pytest())
		w.checks = nil
		w.breakAdd()
		w.want("unverified")
	})
}

func TestOtherRunners(t *testing.T) {
	t.Parallel()
	for name, command := range map[string]string{"unknown": "pytest -p no:epicloop", "JUnit XML": "pytest -p no:epicloop --junitxml=out/all.xml"} {
		t.Run(name, func(t *testing.T) {
			l := pytest()
			l.command = command
			w := newWorld(t, l)
			w.story("changes the expected value", func() {
				w.breakAdd()
				w.replace(w.tests, w.sum, w.sumWrong)
				w.wantEvidence(w.want("proved", "changed-behaviour"), w.tests, w.sum, w.sumWrong)
			})
			w.story("renamed function", func() {
				w.replace(w.code, "add", "total")
				w.replace(w.tests, "add", "total")
				w.want("proved by a compile error")
			})
		})
	}
	t.Run("cargo", func(t *testing.T) {
		w := newWorld(t, language{program: "cargo", command: "cargo test --offline --tests", code: "src/lib.rs", files: `
-- Cargo.toml --
[package]
name = "calc"
version = "0.1.0"
edition = "2021"
-- src/lib.rs --
pub fn add(a: i32, b: i32) -> i32 { a + b }
pub fn one() -> i32 { 1 }

#[cfg(test)]
mod tests {
    #[test]
    fn one() {
        assert_eq!(super::one(), 1);
    }
}
-- tests/sum.rs --
#[test]
fn sum() {
    assert_eq!(calc::add(2, 3), 5);
}
`})
		w.story("changes the expected value", func() {
			w.breakAdd()
			w.replace("tests/sum.rs", "5", "6")
			w.wantEvidence(w.want("proved", "changed-behaviour"), "tests/sum.rs", "5", "6")
		})
		w.story("changes the expected value beside the code", func() {
			w.replace(w.code, "{ 1 }", "{ 2 }")
			w.replace(w.code, "(), 1)", "(), 2)")
			w.wantEvidence(w.want("proved", "changed-behaviour"), w.code, "(), 1)", "(), 2)")
		})
	})
}

func TestSnapshotRunsOnlyItsOwnFile(t *testing.T) {
	l := languages()[3]
	l.files += `-- greet.test.js --
test('greets', () => expect(require('./calc.js').add(1, 1)).toMatchSnapshot());
-- __snapshots__/greet.test.js.snap --
// Jest Snapshot v1, https://jestjs.io/docs/snapshot-testing

exports[` + "`greets 1`] = `2`;\n"
	w := newWorld(t, l)
	w.replace(w.code, "a + b", "a === b ? 0 : a + b")
	w.replace("__snapshots__/greet.test.js.snap", "`2`", "`0`")
	out := w.want("proved", "changed-behaviour")
	if w.wantEvidence(out, "__snapshots__/greet.test.js.snap", "`2`", "`0`"); w.ran != out.Runs {
		t.Errorf("%d tests ran in %d runs", w.ran, out.Runs)
	}
}

func TestGoHelperInAnotherFile(t *testing.T) {
	l := golang()
	l.files = strings.Replace(l.files, l.sum, "got != five", 1) + "-- helper_test.go --\npackage calc\n\nconst five = 5\n"
	w := newWorld(t, l)
	w.breakAdd()
	w.replace("helper_test.go", "5", "6")
	out := w.want("proved", "changed-behaviour")
	if w.wantEvidence(out, "helper_test.go", "five = 5", "five = 6"); w.ran != out.Runs {
		t.Errorf("%d tests ran in %d runs", w.ran, out.Runs)
	}
}

func TestOldFailureAndFlake(t *testing.T) {
	l := golang()
	l.files += "\nfunc TestOld(t *testing.T) { t.Error(\"for years\") }\n"
	w := newWorld(t, l)
	base, err := experiment.Baseline(w.before[0], w.observe()[0], w.read)
	if err != nil || len(base.Failures()) != 1 {
		t.Fatalf("baseline: %v, %v", base.Failures(), err)
	}
	flaky := func() []results.Test {
		edited := must(experiment.Edited(w.repo, w.base, w.snapshot()))
		return experiment.Flaky(base, w.observe()[0], edited)
	}
	w.story("work goes on beside it", func() {
		w.add(w.code, w.sub)
		w.add(w.tests, w.subTest)
		w.want("proved by a compile error")
	})
	w.story("an unedited test in an edited file is run again", func() {
		w.breakAdd()
		w.add(w.tests, w.loose)
		if tests := flaky(); len(tests) != 1 || tests[0].Name != "TestSum" {
			w.Errorf("flaky: %v", tests)
		}
		if err := experiment.FailedBefore(base, w.observe()[0], w.read); err == nil || !strings.Contains(err.Error(), "TestSum") {
			w.Errorf("excused: %v", err)
		}
	})
	w.story("an edited test is not", func() {
		w.replace(w.tests, w.sum, w.sumWrong)
		if tests := flaky(); tests != nil {
			w.Errorf("flaky: %v", tests)
		}
	})
}
