package main

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"mvdan.cc/sh/v3/syntax"

	"epicloop/epicstate/tracker"
	"epicloop/internal/config"
)

const repoRoot = "../.."

// manual returns the text of each page, by its path from the repository's root.
func manual(t *testing.T) map[string]string {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(repoRoot, "docs", "*.md"))
	pages := map[string]string{}
	for _, file := range append(files, filepath.Join(repoRoot, "README.md")) {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		name, _ := filepath.Rel(repoRoot, file)
		pages[filepath.ToSlash(name)] = string(text)
	}
	return pages
}

type example struct{ language, text string }

func examples(page string) []example {
	var found []example
	for _, m := range regexp.MustCompile("(?ms)^```(\\w+)\n(.*?)^```$").FindAllStringSubmatch(page, -1) {
		found = append(found, example{m[1], m[2]})
	}
	return found
}

func TestCommandsPageIsCurrent(t *testing.T) {
	var page strings.Builder
	page.WriteString("# Commands\n\nThis page is the output of `epicloop help COMMAND`. Errors exit 1, and usage errors 2.\n")
	group := ""
	for _, cmd := range commands() {
		if cmd.hidden {
			continue
		}
		if cmd.group != group {
			group = cmd.group
			fmt.Fprintf(&page, "\n## %s\n", group)
		}
		fmt.Fprintf(&page, "\n### %s\n\n```text\n", cmd.name)
		cmd.printHelp(&page)
		page.WriteString("```\n")
	}
	if *update {
		if err := os.WriteFile(filepath.Join(repoRoot, "docs", "commands.md"), []byte(page.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if manual(t)["docs/commands.md"] != page.String() {
		t.Error("docs/commands.md is out of date; run: go test ./cmd/epicloop -run CommandsPage -update")
	}
}

// Every command line in the manual and in help is one that the binary accepts,
// and every tracker and configuration shown is one that it reads.
func TestExamplesAreValid(t *testing.T) {
	for _, cmd := range commands() {
		if checkCommandLines(t, "help "+cmd.name, cmd.example) == 0 {
			t.Errorf("help %s has no example", cmd.name)
		}
	}
	for name, page := range manual(t) {
		for _, e := range examples(page) {
			switch {
			case e.language == "sh":
				checkCommandLines(t, name, e.text)
			case e.language == "markdown" && strings.Contains(e.text, "- [ ] "):
				if parsed, err := tracker.Parse(name, []byte(e.text)); err != nil || len(parsed.Warnings) > 0 {
					t.Errorf("%s: this tracker has faults: %v\n%s", name, err, e.text)
				}
			case e.language == "yaml" && regexp.MustCompile(`(?m)^(notify|prices|allow-tools):`).MatchString(e.text):
				if _, err := config.Parse(name, []byte(e.text)); err != nil {
					t.Error(err)
				}
			}
		}
	}
}

// checkCommandLines returns how many calls of epicloop a script makes.
func checkCommandLines(t *testing.T, where, script string) (calls int) {
	t.Helper()
	file, err := syntax.NewParser().Parse(strings.NewReader(script), where)
	if err != nil {
		t.Error(err)
		return 0
	}
	for node := range syntax.Preorder(file) {
		call, ok := node.(*syntax.CallExpr)
		if !ok || len(call.Args) < 2 || call.Args[0].Lit() != "epicloop" {
			continue
		}
		calls++
		var args []string
		for _, word := range call.Args[1:] {
			args = append(args, script[word.Pos().Offset():word.End().Offset()])
		}
		cmd, err := findCommand(args[0])
		if err == nil {
			flags, _ := cmd.flagSet()
			if err = flags.Parse(args[1:]); err == nil && (flags.NArg() < cmd.minArgs || cmd.maxArgs != anyNumber && flags.NArg() > cmd.maxArgs) {
				err = fmt.Errorf("%d arguments", flags.NArg())
			}
		}
		if err != nil {
			t.Errorf("%s: epicloop %s: %v", where, strings.Join(args, " "), err)
		}
	}
	return calls
}

func TestLinksLeadSomewhere(t *testing.T) {
	pages := manual(t)
	for name, page := range pages {
		for _, m := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(page, -1) {
			if _, err := os.Stat(filepath.Join(repoRoot, filepath.Dir(name), m[1])); err != nil {
				t.Errorf("%s links to %s, which does not exist", name, m[1])
			}
			target := path.Join(path.Dir(name), cmp.Or(m[1], path.Base(name)))
			heading := regexp.MustCompile(`(?mi)^#+ ` + strings.ReplaceAll(regexp.QuoteMeta(m[2]), "-", `\W+`) + `$`)
			if m[2] != "" && !heading.MatchString(pages[target]) {
				t.Errorf("%s links to #%s, which is no heading of %s", name, m[2], target)
			}
		}
		if name != "README.md" && !strings.Contains(pages["README.md"], "("+name+")") {
			t.Errorf("the README does not list %s", name)
		}
	}
}

// The guide's examples are run in their order, in a new project.
func TestGettingStarted(t *testing.T) {
	script := []string{"exec git init --quiet project", "cd project", "cp ../go.mod .", "exec git add .", "exec git commit --quiet --message Begin"}
	files := "-- go.mod --\nmodule example\n"
	for _, e := range examples(manual(t)["docs/getting-started.md"]) {
		if e.language == "markdown" {
			script, files = append(script, "cp ../tracker.md .epic-loop/epics/login/tracker.md"), files+"-- tracker.md --\n"+e.text
			continue
		}
		for line := range strings.Lines(e.text) {
			script = append(script, "exec sh -c '"+strings.TrimSpace(line)+"'")
		}
	}
	script = slices.Concat(script, []string{"grep 'Hash passwords' report.html", "exists .claude/settings.local.json", files})
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "guide.txtar"), []byte(strings.Join(script, "\n")), 0o644); err != nil {
		t.Fatal(err)
	}
	params := scriptParams(dir)
	params.UpdateScripts = false
	testscript.Run(t, params)
}
