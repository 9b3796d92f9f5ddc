package runnertest

// A Project is a small one for a runner, with the text that tests replace in it or add to it.
// Each has add, sign and greet; tests of them by value, by table and by golden
// file; and a second suite, "other", that nothing touches.
type Project struct {
	Runner, Command string // the runner's program, and the usual way to start it
	Files           string // as a txtar archive
	Code, Tests     string // the files to edit
	Moved           string // another place for the tests

	Sum, SumWrong, SumWeak string // the assertion on add
	Row, NewRow            string
	Zero                   string // replaces sign's last statement, for NewRow
	Exit                   string // ends the process when the code is loaded
	Sub, SubTest, StubTest string // a new function, its test, and a test that only imports it
	Loose                  string // a test with nothing new to import
	Shaky                  string // a test that fails if it can remove the file $FLAKE
	Skipping               [2]string
	// Local is a second file of code, which begins with LocalHead. Reexport gives Code its sub.
	Local, LocalHead, Reexport string
}

const sharedFiles = "-- testdata/greet.golden --\nHello\n-- README.md --\n# Calc\n-- .gitignore --\nnode_modules\n.*_cache\nout\n"

// Go returns the project for go test.
func Go() Project {
	return Project{Runner: "go", Command: "go test ./...", Code: "calc.go", Tests: "calc_test.go", Moved: "moved_test.go", Files: sharedFiles + `
-- go.mod --
module calc
go 1.24
-- calc.go --
package calc

import "os"

var _ = os.Args

func add(a, b int) int { return a + b }

func sign(n int) string {
	if n < 0 {
		return "minus"
	}
	return "plus"
}

func greet() string { return "Hello\n" }
-- calc_test.go --
package calc

import (
	"os"
	"testing"
)

func TestSum(t *testing.T) {
	if got := add(2, 3); got != 5 {
		t.Errorf("got %d", got)
	}
}

func TestSign(t *testing.T) {
	for _, row := range []struct {
		n    int
		want string
	}{
		{-1, "minus"},
		{1, "plus"},
	} {
		t.Run(row.want, func(t *testing.T) {
			if got := sign(row.n); got != row.want {
				t.Errorf("got %s", got)
			}
		})
	}
}

func TestGreet(t *testing.T) {
	if want, _ := os.ReadFile("testdata/greet.golden"); greet() != string(want) {
		t.Errorf("got %s", greet())
	}
}
-- other/other_test.go --
package other

import "testing"

func TestOther(t *testing.T) {}
`,
		Sum: "got != 5", SumWrong: "got != 6", SumWeak: "got < 5",
		Row: "\t\t{-1, \"minus\"},\n", NewRow: "\t\t{0, \"zero\"},\n",
		Zero:  `return []string{"zero", "plus"}[min(n, 1)]`,
		Local: "local.go", LocalHead: "package calc\n",
		Shaky:    "\nfunc TestShaky(t *testing.T) {\n\tif os.Remove(os.Getenv(\"FLAKE\")) == nil {\n\t\tt.Error(\"a flake\")\n\t}\n}\n",
		Exit:     "\nfunc init() { os.Exit(0) }\n",
		Sub:      "\nfunc sub(a, b int) int { return a - b }\n",
		SubTest:  "\nfunc TestSub(t *testing.T) {\n\tif sub(3, 2) != 1 {\n\t\tt.Error(\"wrong\")\n\t}\n}\n",
		StubTest: "\nfunc TestSub(t *testing.T) {\n\t_ = sub\n}\n",
		Loose:    "\nfunc TestSub(t *testing.T) {\n\tif 3-2 != 1 {\n\t\tt.Error(\"wrong\")\n\t}\n}\n",
		Skipping: [2]string{"TestSum(t *testing.T) {\n", "TestSum(t *testing.T) {\n\tt.Skip()\n"},
	}
}

// Pytest returns the project for pytest.
func Pytest() Project {
	return Project{Runner: "pytest", Command: "pytest", Code: "calc.py", Tests: "test_calc.py", Moved: "test_moved.py", Files: sharedFiles + `
-- calc.py --
def add(a, b):
    return a + b

def sign(n):
    if n < 0:
        return "minus"
    return "plus"

def greet():
    return "Hello\n"
-- test_calc.py --
import pytest
from calc import add, sign, greet

def test_Sum():
    assert add(2, 3) == 5

@pytest.mark.parametrize("n, want", [
    (-1, "minus"),
    (1, "plus"),
])
def test_sign(n, want):
    assert sign(n) == want

def test_greet():
    assert greet() == open("testdata/greet.golden").read()
-- test_other.py --
def test_other():
    pass
`,
		Sum: "== 5", SumWrong: "== 6", SumWeak: ">= 5",
		Row: "    (-1, \"minus\"),\n", NewRow: "    (0, \"zero\"),\n",
		Zero:  `return "plus" if n else "zero"`,
		Local: "local.py", Reexport: "\nfrom local import sub\n",
		Shaky:    "\ndef test_shaky():\n    import os\n    with pytest.raises(OSError):\n        os.remove(os.environ[\"FLAKE\"])\n",
		Exit:     "\nimport os\nos._exit(0)\n",
		Sub:      "\ndef sub(a, b):\n    return a - b\n",
		SubTest:  "\nfrom calc import sub\n\ndef test_sub():\n    assert sub(3, 2) == 1\n",
		StubTest: "\nfrom calc import sub\n\ndef test_sub():\n    assert True\n",
		Loose:    "\ndef test_sub():\n    assert 3 - 2 == 1\n",
		Skipping: [2]string{"def test_Sum", "@pytest.mark.skip\ndef test_Sum"},
	}
}

// javascript takes how a runner's projects export and import.
func javascript(name, command, manifest, header, export string, imports func(names, from string) string) Project {
	header += imports("ok, strictEqual, throws", "node:assert") + imports("readFileSync, rmSync", "node:fs")
	exported := func(function, text string) string {
		if export == "" {
			return text + "exports." + function + " = " + function + ";\n"
		}
		return export + text
	}
	reexport := "export { sub } from './local.js';\n"
	if export == "" {
		reexport = "exports.sub = require('./local.js').sub;\n"
	}
	return Project{Runner: name, Command: command, Code: "calc.js", Tests: "calc.test.js", Moved: "moved.test.js", Files: sharedFiles + `
-- package.json --
` + manifest + `
-- calc.js --
` + exported("add", "function add(a, b) { return a + b; }\n") + exported("sign", `function sign(n) {
  if (n < 0) return "minus";
  return "plus";
}
`) + exported("greet", "function greet() { return \"Hello\\n\"; }\n") + `-- calc.test.js --
` + header + imports("add, sign, greet", "./calc.js") + `
test('Sum', () => {
  strictEqual(add(2, 3), 5);
});

for (const [n, want] of [
  [-1, "minus"],
  [1, "plus"],
]) {
  test('sign is ' + want, () => strictEqual(sign(n), want));
}

test('greet', () => {
  strictEqual(greet(), readFileSync('testdata/greet.golden', 'utf8'));
});
-- other.test.js --
` + header + `test('other', () => {});
`,
		Sum: "strictEqual(add(2, 3), 5)", SumWrong: "strictEqual(add(2, 3), 6)", SumWeak: "ok(add(2, 3) >= 5)",
		Row: "  [-1, \"minus\"],\n", NewRow: "  [0, \"zero\"],\n",
		Zero:  `return n ? "plus" : "zero"`,
		Local: "local.js", Reexport: reexport,
		Shaky:    "test('shaky', () => {\n  throws(() => rmSync(process.env.FLAKE));\n});\n",
		Exit:     "process.exit(0);\n",
		Sub:      exported("sub", "function sub(a, b) { return a - b; }\n"),
		SubTest:  imports("sub", "./calc.js") + "test('sub', () => {\n  strictEqual(sub(3, 2), 1);\n});\n",
		StubTest: imports("sub", "./calc.js") + "test('sub', () => {\n  ok(true);\n});\n",
		Loose:    "test('sub', () => {\n  strictEqual(3 - 2, 1);\n});\n",
		Skipping: [2]string{"test('Sum'", "test.skip('Sum'"},
	}
}

// Projects returns one for each runner.
func Projects() []Project {
	imports := func(names, from string) string { return "import { " + names + " } from '" + from + "';\n" }
	requires := func(names, from string) string { return "const { " + names + " } = require('" + from + "');\n" }
	return []Project{
		Go(), Pytest(),
		javascript("vitest", "vitest run", `{"type": "module"}`, imports("test", "vitest"), "export ", imports),
		javascript("jest", "jest -i", `{"jest": {"transform": {}}}`, "", "", requires),
		javascript("node", "node --test", `{"type": "module"}`, imports("test", "node:test"), "export ", imports),
	}
}
