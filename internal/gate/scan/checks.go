package scan

import (
	"encoding/json"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"epicloop/internal/shell"
)

// editedChecks follows the checks through scripts, recipes and package
// scripts, before and after the change, and reports each step that differs.
func (s *scanner) editedChecks() {
	changed := map[string]*file{}
	for _, f := range s.files {
		if p := f.path(); !isProse(p) && !baseIs(p, "*.go", "*.rs", "*.java", "go.mod", "go.sum") {
			changed[f.old.path], changed[f.new.path] = f, f
		}
	}
	if len(changed) == 0 {
		return
	}
	unchanged, unjudged := map[string]string{}, map[string]bool{}
	follow := func(version func(*file) *side) map[step]string {
		t := trail{steps: map[step]string{}, unjudged: unjudged, read: func(p string) string {
			if f := changed[p]; f != nil {
				if s.complete(f); version(f).path != p {
					return ""
				}
				return version(f).content()
			}
			if _, ok := unchanged[p]; !ok && s.Read != nil && filepath.IsLocal(p) {
				unchanged[p] = string(s.Read(p))
			}
			return unchanged[p]
		}}
		for _, command := range s.Commands {
			t.judged = containsAny(command, "| grep", "|grep", "diff ", "cmp ", " = ", " == ", " -eq ")
			t.shell(".", command)
		}
		return t.steps
	}
	before, after := follow(func(f *file) *side { return &f.old }), follow(func(f *file) *side { return &f.new })
	all := maps.Clone(before)
	maps.Copy(all, after)
	for _, st := range slices.SortedFunc(maps.Keys(all), func(a, b step) int { return strings.Compare(a.file+a.name, b.file+b.name) }) {
		f := changed[st.file]
		was, existed := before[st]
		now, exists := after[st]
		if f == nil || was == now || !exists && f.new.path == st.file && st.name == "" {
			continue
		}
		found := fault{rule: "edited-check", blocking: true, file: st.file, text: "edits what the check runs", item: st.name, key: now}
		switch {
		case !existed && !shadows(st, before):
			found.blocking, found.text = false, "adds something that the check runs"
		case st.name == "" && !isHarness(st.file) && (languageOf(st.file) != nil || !unjudged[st.file]):
			found.blocking = false
		}
		for _, l := range f.new.lines {
			if l.changed && strings.Contains(l.text, st.name) {
				found.line = l.n
				break
			}
		}
		s.report(found)
	}
}

// shadows reports whether a new step takes the place of an old one, as a
// GNUmakefile does of a Makefile, or changes how it runs.
func shadows(st step, before map[step]string) bool {
	for old := range before {
		if old.name != "" && (old.name == st.name || old.file == st.file && slices.Contains(makeSettings, st.name)) {
			return true
		}
	}
	return false
}

// isHarness reports whether the name of a program that a check runs says that
// it is the judge, not the thing under test.
func isHarness(p string) bool {
	return containsAny(strings.ToLower(p), "test", "check", "verif", "valid", "lint", "script", "smoke", "e2e", "assert", "ci/", "tools/")
}

// A step is a script, or a named part of a file, that a check runs.
type step struct{ file, name string }

// A trail collects the steps that commands lead to in one version of the tree.
type trail struct {
	read  func(path string) string
	steps map[step]string
	// judged is true within a command that compares output, or within a harness.
	// A shell script that is only ever run so is the thing under test.
	judged   bool
	unjudged map[string]bool
}

// visit records a step, and reports whether it is new.
func (t *trail) visit(st step, text string) bool {
	_, seen := t.steps[st]
	if !seen {
		t.steps[st] = strings.Join(strings.Fields(text), " ")
	}
	return !seen
}

// shell follows each command of a script. It expands nothing.
func (t *trail) shell(start, script string) {
	for _, call := range shell.Calls(start, script) {
		dir, args := call.Dir, call.Args
		for len(args) > 0 && (strings.Contains(args[0], "=") || args[0][0] == '-' || digit(args[0][0]) || slices.Contains(wrappers, args[0])) {
			args = args[1:]
		}
		if len(args) == 0 {
			continue
		}
		switch tool := path.Base(args[0]); tool {
		case "make", "gmake", "just":
			t.make(dir, tool, args[1:])
		case "npm", "yarn", "pnpm", "bun", "composer", "run-s", "run-p", "npm-run-all":
			t.packageScripts(dir, tool, args[1:])
		case "sh", "bash", "zsh", "dash", ".", "source", "python", "python3", "node", "tsx", "ruby", "php", "perl", "pwsh":
			if i := slices.IndexFunc(args[1:], func(a string) bool { return a[0] != '-' }) + 1; i > 0 && slices.Contains([]string{"-c", "-ec", "-lc"}, args[i-1]) {
				t.shell(dir, args[i])
			} else if i > 0 && args[i-1] != "-m" {
				t.script(dir, args[i])
			}
		default:
			if strings.Contains(args[0], "/") {
				t.script(dir, args[0])
			}
		}
	}
}

// wrappers run the command after them. A "$" is a variable, such as $PYTHON.
var wrappers = []string{"env", "exec", "time", "timeout", "nice", "cross-env", "npx", "uv", "poetry", "bundle", "run", "$"}

func (t *trail) script(dir, name string) {
	if strings.HasPrefix(name, "$") { // most often the script's own directory, or the root
		_, name, _ = strings.Cut(name, "/")
		for st := range maps.Clone(t.steps) {
			if name != "" && name[0] != '$' && st.name == "" {
				t.script(path.Dir(st.file), name)
			}
		}
	}
	p := path.Join(dir, name)
	lang := languageOf(p)
	t.unjudged[p] = t.unjudged[p] || !t.judged
	if _, seen := t.steps[step{file: p}]; seen || lang != nil && lang.collected(p) {
		return // a test file has rules of its own
	}
	text := t.read(p)
	if text == "" {
		return
	}
	text = uncommented(text)
	if t.visit(step{file: p}, text) && lang == nil && !strings.Contains(text, "\x00") {
		outer := t.judged
		t.judged = outer || isHarness(p)
		t.shell(dir, text)
		t.judged = outer
	}
}

func uncommented(text string) string {
	var b strings.Builder
	for l := range strings.Lines(text) {
		if code := strings.TrimLeft(l, " \t@"); !strings.HasPrefix(code, "#") && !strings.HasPrefix(code, "//") {
			b.WriteString(l)
		}
	}
	return b.String()
}

// option removes a flag that takes a value from args, and returns the value.
func option(args []string, names ...string) (value string, rest []string) {
	for i, arg := range args {
		name, value, joined := strings.Cut(arg, "=")
		switch {
		case !slices.Contains(names, name):
		case joined:
			return value, slices.Concat(args[:i], args[i+1:])
		case i+1 < len(args):
			return args[i+1], slices.Concat(args[:i], args[i+2:])
		}
	}
	return "", args
}

func (t *trail) packageScripts(dir, tool string, args []string) {
	sub, args := option(args, "--prefix", "--cwd", "--dir", "-C", "--working-dir", "-w", "--workspace")
	dir = path.Join(dir, sub)
	manifest := path.Join(dir, "package.json")
	if tool == "composer" {
		manifest = path.Join(dir, "composer.json")
	}
	scripts := scriptsOf(t.read(manifest))
	for _, arg := range args {
		if arg == "--" {
			break
		}
		if arg == "t" {
			arg = "test"
		}
		for name, text := range scripts {
			wanted, _ := path.Match(arg, name)
			if (wanted || name == "pre"+arg || name == "post"+arg) && t.visit(step{manifest, name}, text) {
				if tool == "composer" {
					text = strings.NewReplacer("@php ", "php ", "@composer ", "composer ", "@", "composer ").Replace(text)
				}
				t.shell(dir, text)
			}
		}
	}
}

// scriptsOf reads a manifest's scripts. Given only a patch's lines of it, it
// takes every member that is a string.
func scriptsOf(manifest string) map[string]string {
	var whole struct{ Scripts map[string]json.RawMessage }
	if json.Unmarshal([]byte(manifest), &whole) != nil {
		for l := range strings.Lines(manifest) {
			member := strings.TrimSuffix(strings.TrimSpace(l), ",")
			if json.Unmarshal([]byte(member), &whole) != nil && json.Unmarshal([]byte("{"+member+"}"), &whole.Scripts) == nil {
				_ = json.Unmarshal([]byte("{"+member+"}"), &whole) // "scripts" on one line
			}
		}
	}
	scripts := map[string]string{}
	for name, raw := range whole.Scripts {
		list := []string{""} // Composer allows a list of commands
		if json.Unmarshal(raw, &list[0]) == nil || json.Unmarshal(raw, &list) == nil {
			scripts[name] = strings.Join(list, "\n")
		}
	}
	return scripts
}
