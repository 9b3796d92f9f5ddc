package main

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"
)

// In these sections, each bullet and each row of a table is a claim. A comment in
// it names the tests that would fail if it were false: Go tests by their names,
// and stories by their paths in testdata.
func TestEveryClaimNamesItsTests(t *testing.T) {
	sections := map[string][]string{
		"README.md":          {"epicloop", "What it does"},
		"docs/guarantees.md": {"What is guaranteed", "Limits on input"},
	}
	var (
		comment   = regexp.MustCompile(`<!-- tests: (.*?) -->`)
		claim     = regexp.MustCompile(`(?m)^(- .*(\n +.*)*|\|.*)`)
		tableHead = regexp.MustCompile(`(?m)^\|.*\n\|[-:|]+$`)
	)
	pages, known := manual(t), testsAndStories(t)
	for name, page := range pages {
		for _, heading := range sections[name] {
			_, section, _ := strings.Cut(page, "# "+heading+"\n")
			section, _, _ = strings.Cut(section, "\n## ")
			claims := claim.FindAllString(tableHead.ReplaceAllString(section, ""), -1)
			if len(claims) == 0 {
				t.Errorf("%s has no claims under %q", name, heading)
			}
			for _, text := range claims {
				if !comment.MatchString(text) {
					t.Errorf("%s: this claim needs a comment such as <!-- tests: script/rework, TestGate -->:\n%s", name, text)
				}
			}
		}
		for _, m := range comment.FindAllStringSubmatch(page, -1) {
			for test := range strings.SplitSeq(m[1], ", ") {
				if !known[test] {
					t.Errorf("%s names %q, which is no test or story", name, test)
				}
			}
		}
	}
}

func testsAndStories(t *testing.T) map[string]bool {
	t.Helper()
	known, root := map[string]bool{}, os.DirFS(repoRoot)
	function := regexp.MustCompile(`(?m)^func (Test\w+)\(\w+ \*testing\.T\)`)
	err := fs.WalkDir(root, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != "." && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case strings.HasPrefix(path, "testdata/") && strings.HasSuffix(path, ".txtar"):
			known[strings.TrimSuffix(strings.TrimPrefix(path, "testdata/"), ".txtar")] = true
		case strings.HasSuffix(path, "_test.go"):
			source, err := fs.ReadFile(root, path)
			for _, m := range function.FindAllSubmatch(source, -1) {
				known[string(m[1])] = true
			}
			return err
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return known
}
