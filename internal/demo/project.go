package demo

// The demo's project runs inside the shell that runs its checks, and calls no
// program but git. So it works wherever checks do, whatever is on the PATH.

const tracker = `---
verify: . ./test.sh
---
# Tracker

Epic: A tiny calculator

- [ ] T1 · Add two numbers
  - Acceptance: add 2 3 prints 5
- [ ] T2 · Find the larger of two numbers
  - Acceptance: larger 9 10 prints 10
  - Depends: T1
- [ ] T3 · Add any number of numbers
  - Acceptance: add 1 2 3 prints 6
- [ ] T4 · Write the README
  - Verify: ` + "`git grep -q --untracked larger -- README.md`" + `
`

const tests = `. ./calc.sh
expect() {
	want=$1
	shift
	got=$("$@")
	[ "$got" = "$want" ] || { echo "FAIL: $* printed $got, not $want"; exit 1; }
}
for cases in tests/*; do
	[ ! -f "$cases" ] || . "./$cases"
done
`

// A turn is what the scripted engineer does with one brief.
type turn struct {
	files  map[string]string
	report string
}

// A script is the scripted agent's part for one task.
type script struct {
	brief, subject string
	turns          []turn
}

func scripts() map[string]*script {
	const add, larger = "add() { echo $(($1 + $2)); }\n", "larger() { echo $(($1 > $2 ? $1 : $2)); }\n"
	sumFrom := func(start string) string {
		return "add() { sum=" + start + "; for n; do sum=$((sum + n)); done; echo $sum; }\n" + larger
	}
	return map[string]*script{
		"T1": {
			brief: "Write add in calc.sh, and test it in tests/add.", subject: "feat: add two numbers",
			turns: []turn{{map[string]string{"calc.sh": add, "tests/add": "expect 5 add 2 3\n"}, "Added add with a test."}},
		},
		"T2": {
			brief: "Write larger in calc.sh, and test it with 9 and 10.", subject: "feat: find the larger of two numbers",
			turns: []turn{
				{map[string]string{
					"calc.sh":      add + "larger() { echo $(($1 < $2 ? $1 : $2)); }\n",
					"tests/larger": "expect 10 larger 9 10\n",
				}, "Done. All tests pass."},
				{map[string]string{"calc.sh": add + larger}, "It chose the smaller one. Fixed."},
			},
		},
		"T3": {
			brief: "Let add take any number of numbers.", subject: "feat: add any number of numbers",
			turns: []turn{
				{map[string]string{"calc.sh": sumFrom("1"), "tests/add": "expect 6 add 2 3\n"}, "Done. I updated a test, and all pass."},
				{map[string]string{"calc.sh": sumFrom("0"), "tests/add": "expect 5 add 2 3\nexpect 6 add 1 2 3\n"}, "The sum began at 1. Fixed, and the test is as it was."},
			},
		},
		"T4": {
			brief: "Describe add and larger in README.md.", subject: "docs: describe the calculator",
			turns: []turn{{map[string]string{"README.md": "# calc\n\nSource calc.sh, then call `add A B` or `larger A B`.\n"}, "Wrote the README."}},
		},
	}
}
