package experiment

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"epicloop/internal/gate/results"
)

// testsComeLast returns nil if the failure of a command's last runner is surely
// that of its last step. In "tests && lint" it hides whether lint would pass.
func testsComeLast(command string, run results.Run, read func(string) []byte) error {
	steps := (&flattener{read: read, dir: "."}).script(command, 0)
	if len(steps) == 0 {
		return errors.New("it has no steps")
	}
	runners := 0
	for _, step := range steps {
		if runnerOf(step) != "" {
			runners++
		}
	}
	reports := slices.DeleteFunc(slices.Clone(run.Reports), func(r results.Report) bool { return r.Runner == results.JUnit })
	last := steps[len(steps)-1]
	switch {
	case len(reports) == 0 && len(steps) == 1: // the one step wrote the XML files
		return nil
	case runners == 0:
		return fmt.Errorf("a step may follow the failing tests inside `%s`", strings.Join(last, " "))
	case len(reports) < runners || runnerOf(last) != reports[len(reports)-1].Runner:
		return fmt.Errorf("the failing tests hide whether `%s` passes; make that a check of its own", strings.Join(last, " "))
	case !slices.ContainsFunc(reports[len(reports)-1].Tests, results.Test.Bad):
		return fmt.Errorf("`%s` fails, though none of its tests does", strings.Join(last, " "))
	}
	return nil
}

// runnerOf returns the runner that a step starts, whatever launches it.
func runnerOf(step []string) results.Runner {
	for i, word := range step {
		rest := step[i+1:]
		switch name := results.Runner(strings.TrimSuffix(path.Base(word), ".js")); {
		case name == results.Pytest || name == results.Jest || name == results.Vitest,
			(name == results.Go || name == results.Cargo) && slices.Contains(rest, "test"),
			name == results.Node && slices.Contains(rest, "--test"):
			return name
		}
	}
	return ""
}

// A flattener lists the steps of a command, each as its words. It looks into
// package scripts, Make's recipes and shell scripts.
type flattener struct {
	read func(string) []byte
	dir  string
}

func (f *flattener) script(text string, depth int) (steps [][]string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil || depth > 8 {
		return [][]string{{strings.TrimSpace(text)}}
	}
	var walk func(syntax.Node) bool
	walk = func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.BinaryCmd:
			if node.Op == syntax.Pipe || node.Op == syntax.PipeAll { // the later stages run whatever the first does
				syntax.Walk(node.X, walk)
				return false
			}
		case *syntax.ForClause, *syntax.WhileClause:
			syntax.Walk(loopBody(node), walk)
			steps = append(steps, []string{"the rest of a loop"})
			return false
		case *syntax.CallExpr:
			var words []string
			for _, word := range node.Args {
				words = append(words, strings.Trim(text[word.Pos().Offset():word.End().Offset()], `"'`))
			}
			steps = append(steps, f.call(words, depth)...)
			return false
		}
		return true
	}
	syntax.Walk(file, walk)
	return steps
}

func loopBody(loop syntax.Node) syntax.Node {
	if clause, ok := loop.(*syntax.ForClause); ok {
		return &syntax.Block{Stmts: clause.Do}
	}
	return &syntax.Block{Stmts: loop.(*syntax.WhileClause).Do}
}

func (f *flattener) call(words []string, depth int) [][]string {
	if len(words) == 0 || slices.Contains([]string{"echo", "export", "set", "printf"}, words[0]) {
		return nil
	}
	var inner [][]string
	switch name := words[0]; {
	case name == "cd" && len(words) == 2:
		f.dir = path.Join(f.dir, words[1])
		return nil
	case name == "npm" || name == "pnpm" || name == "yarn" || name == "bun" && slices.Contains(words, "run"):
		inner = f.packageScript(words[1:], depth)
	case name == "make":
		inner = f.recipes(words[1:], depth)
	case (name == "sh" || name == "bash") && len(words) > 1:
		inner = f.script(string(f.read(path.Join(f.dir, words[1]))), depth+1)
	case strings.Contains(name, "/"):
		content := string(f.read(path.Join(f.dir, name)))
		if first, _, _ := strings.Cut(content, "\n"); strings.HasPrefix(first, "#!") && strings.Contains(first, "sh") {
			inner = f.script(content, depth+1)
		}
	}
	// A launcher, such as gradlew, is one step however long its script is.
	if len(inner) == 0 || runnerOf(words) != "" || strings.HasSuffix(words[0], "gradlew") || strings.HasSuffix(words[0], "mvnw") {
		return [][]string{words}
	}
	return inner
}

// packageScript returns the steps of the script that a package manager's arguments
// name. Those after the name are the script's own, unless they choose other packages.
func (f *flattener) packageScript(args []string, depth int) (steps [][]string) {
	if i := slices.Index(args, "--"); i >= 0 {
		args = args[:i]
	}
	dir := f.dir
	if len(args) > 2 && slices.Contains([]string{"-C", "--dir", "--prefix", "--cwd"}, args[0]) {
		dir, args = path.Join(dir, args[1]), args[2:]
	}
	args = slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == "run" || arg == "-s" || arg == "--silent" })
	choosesPackages := regexp.MustCompile(`^--?(r|w|ws|F|C|recursive|filter(-prod)?|workspace(s|-root)?|prefix|dir|cwd)(=|$)`).MatchString
	var manifest struct{ Scripts map[string]string }
	if json.Unmarshal(f.read(path.Join(dir, "package.json")), &manifest) != nil || len(args) == 0 ||
		manifest.Scripts[args[0]] == "" || slices.ContainsFunc(args, choosesPackages) {
		return nil
	}
	for _, name := range []string{"pre" + args[0], args[0], "post" + args[0]} {
		steps = append(steps, (&flattener{f.read, dir}).script(manifest.Scripts[name], depth+1)...)
	}
	return steps
}

// recipes returns the steps of plain rules. Any other target is one step.
func (f *flattener) recipes(targets []string, depth int) (steps [][]string) {
	makefile := strings.ReplaceAll(strings.ReplaceAll(string(f.read(path.Join(f.dir, "Makefile"))), "\r", ""), "\\\n", " ")
	values := []string{"$(MAKE)", "make", "$$", "$"}
	for _, m := range regexp.MustCompile(`(?m)^(\w+)[ \t]*[?:]?=[ \t]*(.*)`).FindAllStringSubmatch(makefile, -1) {
		values = append(values, "$("+m[1]+")", m[2], "${"+m[1]+"}", m[2])
	}
	expand := strings.NewReplacer(values...).Replace
	for _, target := range targets {
		rule := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(target) + `:([^=#\n]*)(?:#.*)?\n((?:\t.*\n?|#.*\n|\n)*)`).FindStringSubmatch(makefile)
		if rule == nil || depth > 8 {
			steps = append(steps, []string{"make", target})
			continue
		}
		steps = append(steps, f.recipes(strings.Fields(expand(rule[1])), depth+1)...)
		for line := range strings.Lines(expand(expand(rule[2]))) {
			steps = append(steps, (&flattener{f.read, f.dir}).script(strings.TrimLeft(line, "\t@+-"), depth+1)...)
		}
	}
	return steps
}
