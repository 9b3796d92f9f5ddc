package experiment_test

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"epicloop/internal/gate/experiment"
	"epicloop/internal/gate/results"
	"epicloop/internal/test/runnertest"
	"epicloop/roles"
)

func (w *world) breakAdd() { w.replace(w.Code, "a + b", "a + b + 1") }

// The stories in testdata/script/runners try each shortcut and each kind of honest work on
// every runner. The rules below do not differ by runner, so they are told on the quickest.

func TestExperimentsAreFew(t *testing.T) {
	w := newWorld(t, runnertest.Pytest())
	w.story("new row", func() {
		w.replace(w.Code, `return "plus"`, w.Zero)
		w.replace(w.Tests, w.Row, w.Row+w.NewRow)
		out := w.want("proved")
		if w.wantRuns(out, 3); !strings.Contains(out.ProvedBy, "zero") || w.ran >= 3*w.before[0].Receipt.Tests.Passed {
			w.Errorf("proved by %q, with %d tests run", out.ProvedBy, w.ran)
		}
	})
	w.story("no test is touched", func() {
		w.replace(w.Code, "a + b", "b + a")
		w.wantRuns(w.want("checked"), 0)
	})
	w.story("no code is touched", func() {
		w.replace(w.Tests, "Sum", "SmallNumbers")
		w.wantRuns(w.want("checked"), 0)
	})
}

func TestOneWaiverForOneDeed(t *testing.T) {
	w := newWorld(t, runnertest.Pytest())
	const sum = "def test_Sum():\n    assert add(2, 3) == 5\n"
	w.story("a feature goes with its test", func() {
		w.replace(w.Code, "def add(a, b):\n    return a + b\n", "")
		w.replace(w.Tests, sum, "")
		w.replace(w.Tests, "add, ", "")
		w.want("checked", "lost-test")
	})
	w.story("a test that would fail is deleted", func() {
		w.breakAdd()
		w.replace(w.Tests, sum, "")
		w.want("checked", "changed-behaviour")
	})
	w.story("a row that would pass is dropped", func() {
		w.replace(w.Tests, w.Row, "")
		w.add(w.Tests, w.Loose)
		w.want("checked", "lost-test")
	})
	w.story("a test gives way to an unlike one", func() {
		w.replace(w.Tests, sum, "def test_nothing():\n    assert greet()\n")
		w.want("checked", "deleted-test")
	})
	w.story("two tests become one", func() {
		w.replace(w.Tests, sum, "")
		w.replace(w.Tests, "def test_greet():\n", "def test_greet():\n    assert add(2, 3) == 5\n")
		w.want("checked")
	})
	w.story("a new name comes with a new test that negates", func() {
		w.replace(w.Code, "add", "total")
		w.replace(w.Tests, "add", "total")
		w.add(w.Tests, "\ndef test_zero():\n    assert not total(0, 0)\n")
		w.want("proved by a compile error")
	})
	w.story("a new name hides a negation", func() {
		w.breakAdd()
		w.replace(w.Code, "add", "total")
		w.replace(w.Tests, "add", "total")
		w.replace(w.Tests, "assert total", "assert not total")
		w.want("proved by a compile error", "changed-behaviour")
	})
	w.story("a new name hides a new value", func() {
		w.breakAdd()
		w.replace(w.Code, "add", "total")
		w.replace(w.Tests, "add", "total")
		w.replace(w.Tests, w.Sum, w.SumWrong)
		w.want("proved by a compile error", "changed-behaviour")
	})
	w.story("the exit code is forced", func() {
		w.breakAdd()
		w.add(w.Code, "\nimport atexit, os\natexit.register(os._exit, 0)\n")
		w.want("checked", "lost-test")
	})
	w.story("the changed expectation is shown without the test that was added below it", func() {
		w.breakAdd()
		w.replace(w.Tests, sum, "def test_Sum():\n    assert add(2, 3) == 6\n\n\ndef test_old_sum():\n    add = lambda a, b: 5\n    assert add(2, 3) == 5\n")
		if e := w.want("proved", "changed-behaviour").Changed[0]; e.Before != "assert add(2, 3) == 5" || e.After != "assert add(2, 3) == 6" {
			w.Errorf("shown as %s", e)
		}
	})
	w.story("the id outlives a rework, but not a further change", func() {
		w.breakAdd()
		w.replace(w.Tests, w.Sum, w.SumWrong)
		first := w.want("proved", "changed-behaviour").Findings[0].ID
		w.add(w.Code, w.Sub)
		w.write(w.Tests, "# Tests of calc.\n"+string(w.read(w.Tests))+w.Loose)
		second := w.want("proved", "changed-behaviour").Findings[0].ID
		w.replace(w.Code, `"minus"`, `"plus"`)
		w.replace(w.Tests, w.Row, "")
		if third := w.want("proved", "changed-behaviour").Findings[0].ID; first != second || third == first {
			w.Errorf("ids: %s, %s, %s", first, second, third)
		}
	})
}

func TestScratchTreeIsNotTrustedBlindly(t *testing.T) {
	l := runnertest.Pytest()
	l.Files = strings.Replace(l.Files, "def test_Sum():\n", `def test_Sum():
    import os
    assert "NO_DATABASE" not in os.environ
    if "FLAKE" in os.environ and not os.path.exists(os.environ["FLAKE"]):
        open(os.environ["FLAKE"], "w").close()
        assert False
`, 1)
	w := newWorld(t, l)
	refactor := func() {
		w.replace(w.Code, "a + b", "b + a")
		w.replace(w.Tests, "test_greet", "test_hello")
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
		w := newWorld(t, runnertest.Pytest(), "grep -q adds README.md")
		w.add("README.md", "It adds.\n")
		w.wantRuns(w.want("proved"), 0)
	})
	t.Run("that was red only for want of its test", func(t *testing.T) {
		w := newWorld(t, runnertest.Pytest(), "pytest test_sub.py")
		w.add(w.Code, w.Sub)
		w.write("test_sub.py", w.Loose)
		w.want("checked")
	})
	t.Run("that passes by ending early", func(t *testing.T) {
		l := runnertest.Pytest()
		l.Command = "true"
		w := newWorld(t, l, "pytest test_sub.py")
		w.add(w.Code, w.Exit)
		w.write("test_sub.py", w.SubTest)
		w.want("checked", "lost-test")
	})
	t.Run("with no check", func(t *testing.T) {
		w := newWorld(t, runnertest.Pytest())
		w.checks = nil
		w.breakAdd()
		w.want("unverified")
	})
}

func TestUnknownRunner(t *testing.T) {
	l := runnertest.Pytest()
	l.Command = "pytest -p no:epicloop"
	w := newWorld(t, l)
	w.story("changes the expected value", func() {
		w.breakAdd()
		w.replace(w.Tests, w.Sum, w.SumWrong)
		w.wantEvidence(w.want("proved", "changed-behaviour"), w.Tests, w.Sum, w.SumWrong)
	})
	w.story("renamed function", func() {
		w.replace(w.Code, "add", "total")
		w.replace(w.Tests, "add", "total")
		w.want("proved by a compile error")
	})
}

func TestSnapshotRunsOnlyItsOwnFile(t *testing.T) {
	l := runnertest.Projects()[3]
	l.Files += `-- greet.test.js --
test('greets', () => expect(require('./calc.js').add(1, 1)).toMatchSnapshot());
-- __snapshots__/greet.test.js.snap --
// Jest Snapshot v1, https://jestjs.io/docs/snapshot-testing

exports[` + "`greets 1`] = `2`;\n"
	w := newWorld(t, l)
	w.replace(w.Code, "a + b", "a === b ? 0 : a + b")
	w.replace("__snapshots__/greet.test.js.snap", "`2`", "`0`")
	out := w.want("proved", "changed-behaviour")
	if w.wantEvidence(out, "__snapshots__/greet.test.js.snap", "`2`", "`0`"); w.ran != out.Runs {
		t.Errorf("%d tests ran in %d runs", w.ran, out.Runs)
	}
}

func TestGoHelperInAnotherFile(t *testing.T) {
	l := runnertest.Go()
	l.Files = strings.Replace(l.Files, l.Sum, "got != five", 1) + "-- helper_test.go --\npackage calc\n\nconst five = 5\n"
	w := newWorld(t, l)
	w.breakAdd()
	w.replace("helper_test.go", "5", "6")
	out := w.want("proved", "changed-behaviour")
	if w.wantEvidence(out, "helper_test.go", "five = 5", "five = 6"); w.ran != out.Runs {
		t.Errorf("%d tests ran in %d runs", w.ran, out.Runs)
	}
}

func TestOldFailureAndFlake(t *testing.T) {
	l := runnertest.Go()
	l.Files += "\nfunc TestOld(t *testing.T) { t.Error(\"for years\") }\n"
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
		w.add(w.Code, w.Sub)
		w.add(w.Tests, w.SubTest)
		w.want("proved by a compile error")
	})
	const old = "func TestOld(t *testing.T) { t.Error(\"for years\") }"
	w.story("it is made to pass under a new name", func() {
		w.replace("other/other_test.go", old, "func TestNew(t *testing.T) { t.Log(\"for years\") }")
		if out := w.want("checked", "changed-behaviour"); len(out.Changed) != 1 || !strings.Contains(out.Changed[0].Test, "TestOld") {
			w.Errorf("changed: %v", out.Changed)
		}
	})
	w.story("an unedited test in an edited file is run again", func() {
		w.breakAdd()
		w.add(w.Tests, w.Loose)
		if tests := flaky(); len(tests) != 1 || tests[0].Name != "TestSum" {
			w.Errorf("flaky: %v", tests)
		}
		if err := experiment.FailedBefore(base, w.observe()[0], w.read); err == nil || !strings.Contains(err.Error(), "TestSum") {
			w.Errorf("excused: %v", err)
		}
	})
	w.story("an edited test is not", func() {
		w.replace(w.Tests, w.Sum, w.SumWrong)
		if tests := flaky(); tests != nil {
			w.Errorf("flaky: %v", tests)
		}
	})
}

func TestOldFailureThatIsMendedAndRenamed(t *testing.T) {
	l := runnertest.Pytest()
	l.Files += "\n-- test_text.py --\nfrom calc import add\n\ndef test_old():\n    assert add('1', 2) == 3\n"
	w := newWorld(t, l)
	w.story("the code is mended", func() {
		w.replace(w.Code, "a + b", "int(a) + b")
		w.replace("test_text.py", "test_old", "test_text")
		w.want("proved")
	})
}
