//go:build unix

package persontest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"epicloop/internal/test/blackbox"
)

const (
	taskCount    = 3
	teammateFile = "theirs.txt"
	// checkFile is written by the check. It lists the tasks that have been built.
	checkFile = "out/built.txt"
)

// ownFiles are those that only the person edits. The last two start out absent.
func ownFiles() []string {
	return []string{"mine/plain.txt", "mine/book.nb", "mine/lines.dos", "mine/notes.txt", "mine/draft.nb"}
}

// sharedFiles are those that engineers edit too.
func sharedFiles() []string {
	return []string{"shared/plain.txt", "shared/book.nb", "shared/lines.dos"}
}

func personsFiles() []string { return append(ownFiles(), sharedFiles()...) }

func isOwn(path string) bool { return strings.HasPrefix(path, "mine/") }

// contentFor returns a file's content around a label, with something in it that
// git would not keep of a notebook or a DOS file.
func contentFor(path, label string) string {
	switch filepath.Ext(path) {
	case ".nb":
		return label + "\noutput of " + label + "\n"
	case ".dos":
		return label + "\r\n"
	}
	return label + "\n"
}

// asGitKeeps applies the project's filters.
func asGitKeeps(path, content string) string {
	switch filepath.Ext(path) {
	case ".nb":
		return regexp.MustCompile(`(?m)^output .*\n`).ReplaceAllString(content, "")
	case ".dos":
		return strings.ReplaceAll(content, "\r\n", "\n")
	}
	return content
}

// A file is what lies at a path. The zero value stands for none.
type file struct {
	content string
	mode    os.FileMode
}

func readFile(path string) file {
	content, _ := os.ReadFile(path)
	if info, err := os.Stat(path); err == nil {
		return file{string(content), info.Mode().Perm()}
	}
	return file{}
}

// formatter is a commit hook's line that rewrites the tasks' files and stages them again.
const formatter = `for name in $(git diff --cached --name-only --diff-filter=AM -- 'T*.txt'); do
	text=$(sed s/ugly/pretty/ "$name") && echo "$text" >"$name" && git add "$name"
done
`

// gitShim is a git that tells the test of each call.
const gitShim = `#!/bin/sh
git-called "$@" </dev/null
exec '%s' "$@"
`

// useGit makes "plain-git" or "telling-git" the git that epicloop runs from now on.
func (h *history) useGit(name string) {
	h.Must(os.Symlink(name, h.Path("../bin/next-git")))
	h.Must(os.Rename(h.Path("../bin/next-git"), h.Path("../bin/git")))
}

// setUp commits the project, on a branch where a headless run stays.
func (h *history) setUp() {
	plan := "---\nverify: inspect\nlimits: {attempts: 50, turns: 1000}\n---\n# Parts\n\n"
	for n := 1; n <= taskCount; n++ {
		plan += fmt.Sprintf("- [ ] T%d · Part %[1]d\n  - Surface: T%[1]d.txt\n  - Verify: `test -s T%[1]d.txt`\n", n)
	}
	h.Write(blackbox.Folder+"/tracker.md", plan, 0o644)
	h.Write(".gitattributes", "*.nb filter=strip\n*.dos text\n", 0o644)
	for _, path := range append(sharedFiles(), append(ownFiles()[:3], teammateFile)...) {
		h.Write(path, contentFor(path, "original"), 0o644)
	}
	h.Write(".git/config", h.Read(".git/config")+"[filter \"strip\"]\nclean = sed /^output/d\n", 0o644)
	h.Git("checkout", "--quiet", "-b", "work")
	h.Git("add", "--all")
	h.Git("commit", "--quiet", "--message", "Person: start the project")

	git, err := exec.LookPath("git")
	h.Must(err)
	h.Write("../bin/telling-git", fmt.Sprintf(gitShim, git), 0o755)
	h.Must(os.Symlink(git, h.Path("../bin/plain-git")))
	h.useGit("plain-git")

	hook := "#!/bin/sh\ncommitting </dev/null\n"
	if h.chance(0.4) {
		hook += formatter
	}
	if h.chance(0.4) {
		hook += "git add -u\n"
	}
	h.Write(".git/hooks/pre-commit", hook, 0o755)
	h.log("headless: %v, attentive techlead: %v, pre-commit hook: %q", h.headless, h.attentive, hook)
}
