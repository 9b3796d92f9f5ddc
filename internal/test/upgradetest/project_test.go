//go:build unix

package upgradetest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"epicloop/internal/test/blackbox"
)

const trackerPath = blackbox.Folder + "/tracker.md"

func settings(more string) string {
	return "---\nverify: sh check.sh\n" + more + "---\n# Parts\n\n"
}

func task(n int, depends string) string {
	text := fmt.Sprintf("- [ ] T%d · Part %[1]d\n  - Acceptance: T%[1]d.txt names it\n  - Verify: `grep -qs T%[1]d T%[1]d.txt`\n", n)
	if depends != "" {
		text += "  - Depends: " + depends + "\n"
	}
	return text
}

func plan(moreSettings string) string {
	return settings(moreSettings) + task(1, "") + task(2, "T1") + task(3, "T2")
}

// taskFiles returns the file that a task makes, and the committed one that it edits.
func taskFiles(task string) []string { return []string{task + ".txt", task + ".md"} }

// addLine ends each of a task's files in dir with a line, unless it ends so already.
func addLine(s *blackbox.Site, dir, task, line string) {
	for _, name := range taskFiles(task) {
		path := filepath.Join(dir, name)
		if content, _ := os.ReadFile(path); !strings.HasSuffix(string(content), line+"\n") {
			s.Must(os.WriteFile(path, fmt.Appendln(content, line), 0o644))
		}
	}
}

// otherRole plays every role but the engineer, and finds no fault.
func otherRole(s *blackbox.Site, prompt blackbox.Prompt) string {
	switch prompt.Role() {
	case "":
		return "Understood."
	case "explorer":
		return prompt.Block("files:", "- T1.md", "- T2.md", "- T3.md")
	case "planner":
		s.Write(trackerPath, plan(""), 0o644)
	}
	return prompt.Block()
}

// personsFiles describes the person's folder, on disk and as git has it.
func personsFiles(s *blackbox.Site) string {
	text := s.Git("status", "--porcelain", "--ignored", "--untracked-files=all", "mine") + s.Git("ls-files", "--stage", "mine") + s.Git("ls-tree", "-r", "HEAD", "mine")
	files, err := os.ReadDir(s.Path("mine"))
	s.Must(err)
	for _, file := range files {
		text += fmt.Sprintf("%s %q\n", file.Name(), s.Read("mine/"+file.Name()))
	}
	return text
}
