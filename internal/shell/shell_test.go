//go:build unix

package shell

import (
	"context"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

// shells are those that a check may meet. EPICLOOP_TEST_BASH names one more,
// such as a bash 3.2.
func shells(t *testing.T) []string {
	all := []string{"/bin/sh"}
	if more := os.Getenv("EPICLOOP_TEST_BASH"); more != "" {
		all = append(all, more)
	}
	if !hasBash() {
		t.Skip("needs bash")
	}
	return append(all, findBash())
}

func run(t *testing.T, shell, script string) (output string, status int) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, shell, "-c", script)
	cmd.Dir = t.TempDir()
	for name, text := range map[string]string{"bad": "echo no; exit 3", "good": "echo yes", "lines": "false\ntrue"} {
		if err := os.WriteFile(filepath.Join(cmd.Dir, name), []byte(text+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return string(out), cmd.ProcessState.ExitCode()
}

func TestStatus(t *testing.T) {
	for script, want := range map[string]int{
		"sh bad 2>&1 | tail -5":                             3,
		"sh bad | tee log | head -1 >out":                   3,
		"sh bad | sort | uniq -c | sed 1q":                  3,
		"sh bad | awk '{print $1}'":                         3,
		"sh bad | grep -v noise":                            3,
		"sh bad | tail; echo done":                          3,
		"time sh bad | cat":                                 3,
		"sh good | tee missing/log":                         1,
		"sh good | tail -1 && sh bad | tail":                3,
		"if ! sh bad | tee log; then exit 4; fi":            4,
		"bash -c 'sh bad | tail'":                           3,
		`sh -ec "sh 'bad' | tail; echo \"it's\""`:           1,
		"{ sh bad | tail; sh good; } | tee log":             3,
		"sh bad | grep -q no":                               0,
		"sh bad | awk '/no/ {f=1} END {exit !f}'":           0,
		"! sh bad | grep -q no":                             1,
		"! sh bad | grep -v noise":                          1,
		"seq 300000 | grep -q 1":                            0,
		"seq 300000 | head -1":                              0,
		"yes | sh good | tail":                              0,
		"yes | head -1":                                     0,
		"grep TODO good | wc -l | grep -q 0":                0,
		"sh bad &> log":                                     3,
		"if [[ ! -s f ]]; then exit 1; fi":                  1,
		"[[ -s f ]]\nsh good":                               1,
		"sh bad | tee log; test ${PIPESTATUS[0]} = 3":       0,
		"n=0; ((n++)); ((n == 1))":                          0,
		"sh bad; sh good":                                   3,
		"set -e\nsh bad && sh good\nsh good":                3,
		"set +e\nsh bad # why\nsh good":                     3,
		"set -e\n. ./lines\nsh good":                        1,
		"! sh good\nsh good":                                1,
		"(sh bad; sh good) && sh good":                      3,
		"for f in bad good; do sh $f; done":                 3,
		"f() { sh bad; sh good; }\nf\nsh good":              3,
		"case a in a) sh bad; sh good;; esac":               3,
		"if true; then sh bad && true; true; fi":            3,
		"sh <<E\nexit 5\nE\nsh good":                        5,
		"sh <<E | tail\nexit 5\nE\nsh good":                 5,
		"true && cat <<-'E' >f\n\ta; b\n\tE\ngrep -q b f":   0,
		"echo é `echo \\`echo a\\``; sh bad; true":          3,
		"sh \\\n bad |\n tail\ntrue":                        3,
		"sh bad; sh good || rc=$?":                          3,
		"out=$(sh bad); echo $out":                          3,
		"sh bad; echo $?":                                   3,
		"sh bad; test $? = 3":                               0,
		"sh bad | tail; test $? = 3":                        0,
		"sh bad; case $? in 3) ;; *) exit 1;; esac":         0,
		"sh bad; rc=$?; rm -f x; test $rc = 3":              0,
		"n=$(grep -c TODO good); test $n = 0":               0,
		"rm x || true; sh good":                             0,
		"{ sh bad; sh bad; } || true; sh good":              0,
		"grep -q TODO good && exit 1\nsh good":              0,
		"for f in bad good; do sh $f && break; done; true":  0,
		"sleep 0 & sh good":                                 0,
		"{ grep a good; echo b; } | grep -q b":              0,
		"if sh bad; sh good; then true; else exit 1; fi; :": 0,
	} {
		file, err := parse(script)
		if err != nil {
			t.Fatal(err)
		}
		for _, shell := range shells(t) {
			if shell == "/bin/sh" && (needsBash(file) || reads(file, "PIPESTATUS") || strings.HasPrefix(script, "time")) {
				continue
			}
			if out, got := run(t, shell, strict(script)); got != want {
				t.Errorf("%s: %q gives %d, want %d\n%s\n%s", shell, script, got, want, strict(script), out)
			}
		}
	}
}

// A script of any shape prints what it did before, and fails just if a command in it does.
func TestNoFailureIsLost(t *testing.T) {
	shapes := []string{
		"A\nB", "A; B", "{ A; } && { B; }", "( A\n)", "{ A\n} | tail -99", "{ A; } 2>&1 | tee log | head -99", "for i in 1 2; do A; done",
		"if true; then A; fi", "case a in a) A;; esac", "f() { A; }; f", "cat <<E\n; |\nE\nA", "true # ;\nA",
	}
	random := rand.New(rand.NewPCG(1, 2))
	var build func(depth int) string
	build = func(depth int) string {
		if depth == 0 {
			return []string{"echo a", "echo 'b; c'", "echo d | cat", "test a", "! false", "echo e >&1", "false"}[random.IntN(7)]
		}
		return strings.NewReplacer("A", build(depth-1), "B", build(random.IntN(depth))).Replace(shapes[random.IntN(len(shapes))])
	}
	for range 80 {
		script := build(1 + random.IntN(4))
		fails := strings.Contains(strings.ReplaceAll(script, "! false", ""), "false")
		for _, shell := range shells(t) {
			want, _ := run(t, shell, script)
			if got, status := run(t, shell, strict(script)); fails != (status != 0) || !fails && got != want {
				t.Fatalf("%s: %q gives %d and %q, not %q\n%s", shell, script, status, got, want, strict(script))
			}
		}
	}
}

func TestFault(t *testing.T) {
	for want, commands := range map[string][]string{
		"passes even if": {
			"make test || true", "make test || :", "make test || echo failed", "make test || echo failed >>log", "make test || exit 0",
			"make test; echo $?", `make test; echo "status $?"; make lint`, "make test; true", "make test; exit 0", "make test; rc=$?; echo $rc",
			"make test && echo ok || echo no", "make test || { echo no; cat log; }", "make test | true", "make test &", "a & b & wait",
			"cd app && (make lint || true)", "set -e\ncd app\nmake lint || true\necho done", "npm test || true\nnpm run lint",
			"if make lint; then echo ok; else echo no; fi", "for f in a b; do sh $f || echo no; done", "make lint && exit 0; echo no",
			`bash -c "make test || true"`, "echo $(make test)", "trap 'exit 0' EXIT; make test", "test -f a || echo missing",
			"cat out.txt || true", "make clean test || true", "make lint || true; rm -r out", "[[ -f a ]] || true", "make check || rc=1",
			"make test || { echo no; exit; }", "make test || { cat log; rm -r out; }", "make test || docker compose logs", "((1 > 2)) || true",
			"make test; echo $? && make lint", "make test && exit\necho no", "script/test || echo no >log", "make test || /bin/true",
		},
		"sentence": {
			"bash: ls", "all tests pass", "the order by eye", "Manual", "manual check in a browser", "make sure the tests pass", "npm test passes",
			"Run the tests and see that they pass.", "test that login works", "go test ./... should be green", "signup page loads quickly",
			"PATCH /users", "file is created", "TBD", "所有测试通过", "README.md", "./check.sh succeeds", "tests pass", "cd app && check that it builds",
		},
		"not a shell command": {"the user's page loads", "look at it (by eye)", "make test &&"},
		"longer than":         {strings.Repeat("(", 1<<20)},
		"is empty":            {"", " ", "# later"},
		"does nothing":        {"cd app", "export A=b", "source .venv/bin/activate"},
		"": {
			"test ! -f big.txt || ! cat big.txt",
			"true", "go test ./...", "uv run pytest -k 'a and not b'", "bundle exec rspec", "no-such-tool --check .", "echo the tests are done",
			"source .venv/bin/activate && pytest", ". ./check.sh", "make test 2>&1 | tail -5", "make test; echo done", "make test || exit 1",
			"make test || { cat log; exit 1; }", "make test || make test", "rm -r out || true; make test", "./stop.sh || true; make test",
			"make test; rc=$?; docker compose down || true; exit $rc", "./app bad; test $? = 2", "./app bad 2>err || true; grep -q usage err",
			"./serve & sleep 1; curl -f localhost; kill $! || true", "if [[ ! -s f ]]; then exit 1; fi", "! grep -r TODO src",
			"rc=0; for f in a b; do sh $f || rc=1; done; exit $rc", "grep -q TODO f && exit 1; exit 0", `test -z "$(gofmt -l .)"`,
			"for f in *; do [ -f $f ] || continue; sh $f; done", "test $(grep -c a f || true) = 0", "grep -q the end", "./todo add milk to the list",
			"if [ -f .env ]; then . ./.env; fi; make test", "CI=1 npm test", "Rscript tests.R", "cargo test -- is not", "command -v a || echo no; make test",
			"test ! -d a || ./wait", "bin/set",
			"nyc npm run mocha", "sqlx migrate run", "gh auth status", "pnpm i react@16 react-dom@16", "make test || exit", "make test || exit $?",
			"test -d out || mkdir out && make test", "make test; kill $(cat pid) || true", "./app bad; echo $? | grep -q 2",
		},
	} {
		for _, command := range commands {
			if err := Fault(command); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
				t.Errorf("%q: got %v, want %q", command, err, want)
			}
		}
	}
}

func TestWithoutBash(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	for _, command := range []string{"make test &> log", "[[ -s f ]]", "source a && b"} {
		if err := Fault(command); err == nil || !strings.Contains(err.Error(), "needs bash") {
			t.Errorf("%q: got %v", command, err)
		}
	}
	if args, err := Args("make test"); err != nil || !slices.Equal(args, []string{"/bin/sh", "-c", "make test"}) {
		t.Errorf("got %q, %v", args, err)
	}
}

func TestWindows(t *testing.T) {
	root := t.TempDir()
	programs, bash := filepath.Join(root, "mingw64", "libexec", "git-core"), filepath.Join(root, "bin", "bash.exe")
	if got := gitBash(programs); got != "" {
		t.Errorf("with no bash, got %q", got)
	}
	if err := os.Mkdir(filepath.Dir(bash), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(bash, nil, 0o755); err != nil || gitBash(programs) != bash {
		t.Errorf("got %q, %v", gitBash(programs), err)
	}

	line := armoured("printf '%s\\n' \"é&\\\\\" | cat\nexit 3")
	for _, shell := range shells(t)[1:] {
		if out, status := run(t, shell, line); out != "é&\\\n" || status != 3 || strings.ContainsAny(line, "\n\"%&|") {
			t.Errorf("%s gives %q and %d", line, out, status)
		}
	}
}

func TestIndependent(t *testing.T) {
	for block, want := range map[string]bool{
		"a\n# it's b\nb | c": true, "(cd a && b)\nc": true, "a 'it\"s'\nb": true, "rm a || true\nb": true,
		"cd a\nb": false, "mkdir a && cd a\nb": false, "a &\nb": false, "a |\nb": false, "a\ntest $? = 1": false,
		"f() { a; }\nf": false, "a || true\nb": false, "cat <<E\na\nE": false, "a 'b\nc'": false, "eval $(a)\nb": false,
		"echo $(a)\nb": false,
	} {
		if Independent(block) != want {
			t.Errorf("%q: want %v", block, want)
		}
	}
}

func TestParts(t *testing.T) {
	for line, want := range map[string][]string{
		`cd a && A=b make "c; d" 2>&1 | tail # e; f`: {"cd a", `A=b make "c; d"`, "tail"},
		"(export A=b; c)": {"export A=b", "c"},
		"a $(b)":          nil, "! a": nil, "if a; then b; fi": nil, "a <<E\nb\nE": nil, "a '": nil,
	} {
		if got := Parts(line); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
}

func TestCalls(t *testing.T) {
	for script, want := range map[string][]Call{
		`sh './my check.sh' a\ b "" "$X/c"`:  {{".", []string{"sh", "./my check.sh", "a b", "$/c"}}},
		"(cd 'a b' && c); cd d; e $(f)":      {{"a b", []string{"c"}}, {"d", []string{"e", "$"}}, {"d", []string{"f"}}},
		"fi\ncd a\nif sh 'b c'; then\n  d\n": {{".", []string{"fi"}}, {"a", []string{"sh", "b c"}}, {"a", []string{"d"}}},
	} {
		if got := Calls(".", script); !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %q, want %q", script, got, want)
		}
	}
}
