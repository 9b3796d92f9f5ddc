package scan

import (
	"path"
	"slices"
	"strings"
)

// makeSettings change how every recipe runs.
var makeSettings = []string{"SHELL", ".SHELLFLAGS", "MAKEFLAGS", "GOFLAGS", ".IGNORE", ".ONESHELL"}

// A definition is all that a makefile says of one target or variable.
type definition struct {
	file   string
	needs  string // prerequisites, or a variable's value
	recipe string
}

type makefile struct {
	names map[string]*definition
	first string // the default target
}

// make follows a call of make, or of just, whose files have the same outline.
func (t *trail) make(dir, tool string, args []string) {
	sub, args := option(args, "-C", "--directory")
	name, args := option(args, "-f", "--file")
	dir = path.Join(dir, sub)
	names := []string{"GNUmakefile", "makefile", "Makefile"}
	if name != "" {
		names = []string{name}
	} else if tool == "just" {
		names = []string{"justfile", "Justfile"}
	}
	m := makefile{names: map[string]*definition{}}
	for _, name := range names {
		if m.parse(t, dir, name, 0); len(m.names) > 0 {
			break
		}
	}
	targets := slices.DeleteFunc(slices.Clone(args), func(a string) bool { return a[0] == '-' || digit(a[0]) || strings.Contains(a, "=") })
	if goal := m.names[".DEFAULT_GOAL"]; len(targets) == 0 && goal != nil {
		targets = strings.Fields(goal.needs)
	} else if len(targets) == 0 {
		targets = []string{m.first}
	}
	for _, target := range slices.Concat(targets, makeSettings) {
		m.follow(t, dir, target)
	}
}

func (m *makefile) parse(t *trail, dir, name string, depth int) {
	file := path.Join(dir, name)
	var open []*definition
	for l := range strings.Lines(uncommented(strings.ReplaceAll(t.read(file), "\\\n", " "))) {
		if (l[0] == '\t' || l[0] == ' ') && open != nil {
			for _, d := range open {
				d.recipe += l
			}
			continue
		}
		l, _, _ = strings.Cut(l, "#")
		if included, ok := strings.CutPrefix(strings.TrimPrefix(l, "-"), "include "); ok && depth < 3 {
			for name := range strings.FieldsSeq(included) {
				m.parse(t, dir, name, depth+1)
			}
		}
		i := strings.IndexAny(l, ":=")
		if i < 0 {
			continue
		}
		variable := strings.HasPrefix(strings.TrimLeft(l[i:], ":"), "=")
		needs, recipe := strings.TrimLeft(l[i:], ":="), ""
		if !variable {
			needs, recipe, _ = strings.Cut(needs, ";")
		}
		open = nil
		for name := range strings.FieldsSeq(strings.TrimRight(l[:i], "?+!")) {
			if m.names[name] == nil {
				m.names[name] = &definition{}
			}
			d := m.names[name]
			d.file, d.needs, d.recipe = file, d.needs+" "+needs, d.recipe+recipe
			if !variable {
				open = append(open, d)
			}
			if !variable && m.first == "" && name[0] != '.' {
				m.first = name
			}
		}
	}
}

func (m *makefile) follow(t *trail, dir, name string) {
	d := m.names[name]
	// A variable such as LINT_VERSION changes with a dependency bump.
	if d == nil || strings.Contains(name, "VERSION") {
		return
	}
	// Source files come and go among prerequisites without changing the check.
	needs := slices.DeleteFunc(strings.Fields(d.needs), func(n string) bool { return d.recipe != "" && m.names[n] == nil && path.Ext(n) != "" })
	if !t.visit(step{d.file, name}, strings.Join(needs, " ")+": "+d.recipe) {
		return
	}
	for _, need := range needs {
		m.follow(t, dir, need)
	}
	text, recipe := d.needs+d.recipe, d.recipe
	words(text, func(w string, at int) {
		if v := m.names[w]; v != nil && at > 1 && (text[at-2] == '$' || text[at-2:at] == "{{") {
			m.follow(t, dir, w)
			if len(recipe) < 1<<16 {
				recipe = strings.NewReplacer("$("+w+")", strings.TrimSpace(v.needs), "${"+w+"}", strings.TrimSpace(v.needs)).Replace(recipe)
			}
		}
	})
	recipe = strings.NewReplacer("$(MAKE)", "make", "${MAKE}", "make", "$(CURDIR)/", "", "$(PWD)/", "", "$$", "$").Replace(recipe)
	for l := range strings.Lines(recipe) { // each line has a shell of its own
		t.shell(dir, strings.TrimLeft(l, " \t@-+"))
	}
}
