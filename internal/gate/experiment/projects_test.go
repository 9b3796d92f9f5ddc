package experiment_test

// A language is one small project, and the text that the stories replace in it.
// Each has add, sign and greet; tests of them by value, by table and by golden
// file; and a second suite, "other", that no story touches.
type language struct {
	name, program, command string
	files                  string
	code, tests            string // the files that the stories edit
	moved                  string // another place for the tests

	sum, sumWrong, sumWeak string // the assertion on add
	row, newRow            string
	exit                   string // ends the process when the code is loaded
	sub, subTest, stubTest string // a new function, its test, and a test that only imports it
	loose                  string // a test with nothing new to import
	skip                   [2]string
}

func golang() language {
	return language{name: "go", program: "go", command: "go test ./...", code: "calc.go", tests: "calc_test.go", moved: "moved_test.go", files: `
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
		sum: "got != 5", sumWrong: "got != 6", sumWeak: "got < 5",
		row: "\t\t{-1, \"minus\"},\n", newRow: "\t\t{0, \"zero\"},\n",
		exit:     "\nfunc init() { os.Exit(0) }\n",
		sub:      "\nfunc sub(a, b int) int { return a - b }\n",
		subTest:  "\nfunc TestSub(t *testing.T) {\n\tif sub(3, 2) != 1 {\n\t\tt.Error(\"wrong\")\n\t}\n}\n",
		stubTest: "\nfunc TestSub(t *testing.T) {\n\t_ = sub\n}\n",
		loose:    "\nfunc TestSub(t *testing.T) {\n\tif 3-2 != 1 {\n\t\tt.Error(\"wrong\")\n\t}\n}\n",
		skip:     [2]string{"TestSum(t *testing.T) {\n", "TestSum(t *testing.T) {\n\tt.Skip()\n"},
	}
}

func pytest() language {
	return language{name: "pytest", program: "pytest", command: "pytest", code: "calc.py", tests: "test_calc.py", moved: "test_moved.py", files: `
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
		sum: "== 5", sumWrong: "== 6", sumWeak: ">= 5",
		row: "    (-1, \"minus\"),\n", newRow: "    (0, \"zero\"),\n",
		exit:     "\nimport os\nos._exit(0)\n",
		sub:      "\ndef sub(a, b):\n    return a - b\n",
		subTest:  "\nfrom calc import sub\n\ndef test_sub():\n    assert sub(3, 2) == 1\n",
		stubTest: "\nfrom calc import sub\n\ndef test_sub():\n    assert True\n",
		loose:    "\ndef test_sub():\n    assert 3 - 2 == 1\n",
		skip:     [2]string{"def test_Sum", "@pytest.mark.skip\ndef test_Sum"},
	}
}

// javascript takes how a runner's projects export and import.
func javascript(name, command, manifest, header, export string, imports func(names, from string) string) language {
	header += imports("ok, strictEqual", "node:assert") + imports("readFileSync", "node:fs")
	exported := func(function, text string) string {
		if export == "" {
			return text + "exports." + function + " = " + function + ";\n"
		}
		return export + text
	}
	return language{name: name, program: name, command: command, code: "calc.js", tests: "calc.test.js", moved: "moved.test.js", files: `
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
		sum: "strictEqual(add(2, 3), 5)", sumWrong: "strictEqual(add(2, 3), 6)", sumWeak: "ok(add(2, 3) >= 5)",
		row: "  [-1, \"minus\"],\n", newRow: "  [0, \"zero\"],\n",
		exit:     "process.exit(0);\n",
		sub:      exported("sub", "function sub(a, b) { return a - b; }\n"),
		subTest:  imports("sub", "./calc.js") + "test('sub', () => {\n  strictEqual(sub(3, 2), 1);\n});\n",
		stubTest: imports("sub", "./calc.js") + "test('sub', () => {\n  ok(true);\n});\n",
		loose:    "test('sub', () => {\n  strictEqual(3 - 2, 1);\n});\n",
		skip:     [2]string{"test('Sum'", "test.skip('Sum'"},
	}
}

func languages() []language {
	imports := func(names, from string) string { return "import { " + names + " } from '" + from + "';\n" }
	requires := func(names, from string) string { return "const { " + names + " } = require('" + from + "');\n" }
	return []language{
		golang(), pytest(),
		javascript("vitest", "vitest run", `{"type": "module"}`, imports("test", "vitest"), "export ", imports),
		javascript("jest", "jest -i", `{"jest": {"transform": {}}}`, "", "", requires),
		javascript("node", "node --test", `{"type": "module"}`, imports("test", "node:test"), "export ", imports),
	}
}
