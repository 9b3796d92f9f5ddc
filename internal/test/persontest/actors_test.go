//go:build unix

package persontest

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"epicloop/internal/test/blackbox"
)

// personMay has the person do one to three things, with a probability.
func (h *history) personMay(where string, when claim, p float64) {
	if !h.chance(p) {
		return
	}
	for range 1 + h.rand.IntN(3) {
		path := pick(h, personsFiles()...)
		git := func(args ...string) bool { return h.tryGit("person, "+where, args...) }
		switch pick(h, "save", "save", "save", "save", "stage", "stage", "commit", "commit all", "pull", "stash") {
		case "save":
			h.save(where, when, path)
		case "stage":
			v := h.save(where, when, path)
			if git("add", "--", path) {
				h.audit(byPerson, when)
				h.staged(v)
			}
			if h.chance(0.6) {
				h.save(where, when, path) // which leaves the first only in the index
			}
		case "commit":
			h.save(where, when, path)
			h.noteCommit(git("add", "--", path) && git("commit", "--quiet", "--no-verify", "--message", "Person: one file", "--", path))
		case "commit all":
			h.noteCommit(git("commit", "--quiet", "--no-verify", "--message", "Person: what is staged"))
		case "pull":
			h.teammateCommits()
			h.noteCommit(git("pull", "--quiet", "--ff-only", ".", "team"))
		case "stash":
			git("stash", "push", "--quiet", "--include-untracked", "--", "mine", "shared")
			h.stashes = max(h.stashes, strings.Count(h.Git("stash", "list"), "\n"))
		}
		h.audit(byPerson, when)
	}
}

// save replaces a file at one stroke, as an editor does.
func (h *history) save(where string, when claim, path string) *version {
	h.saves++
	label := fmt.Sprintf("<version %d>", h.saves)
	v := &version{
		path: path, label: label, file: file{contentFor(path, label), pick[os.FileMode](h, 0o644, 0o644, 0o600, 0o755)},
		saved: when, turn: h.turns, inPlace: true,
	}
	h.log("person, %s: saves %s", where, v)
	h.Write("../saving", v.content, v.mode)
	h.Must(os.MkdirAll(filepath.Dir(h.Path(path)), 0o755))
	h.Must(os.Rename(h.Path("../saving"), h.Path(path)))
	h.audit(byPerson, when)
	h.versions = append(h.versions, v)
	return v
}

// tryGit runs a command that git may refuse, as it does a commit of nothing.
func (h *history) tryGit(who string, args ...string) bool {
	output, err := h.Command("git", args...).CombinedOutput()
	refusal := ""
	if err != nil {
		refusal, _, _ = strings.Cut(" - refused: "+string(output), "\n")
	}
	h.log("%s: git %s%s", who, strings.Join(args, " "), refusal)
	return err == nil
}

func (h *history) noteCommit(made bool) {
	if made {
		h.commits = append(h.commits, h.branch())
	}
}

// branch returns the commit at which the run's branch stands.
func (h *history) branch() string {
	commit, err := os.ReadFile(h.Path(".git/refs/heads/work"))
	h.Must(err)
	return strings.TrimSpace(string(commit))
}

// teammateCommits puts a commit of someone else's on the branch "team", one ahead of the run's.
func (h *history) teammateCommits() {
	git := h.Command("git", "fast-import", "--quiet", "--force")
	git.Stdin = strings.NewReader(fmt.Sprintf(`commit refs/heads/team
committer Teammate <teammate@example.invalid> 1700000000 +0000
data <<END
Teammate: a change
END
from refs/heads/work^0
M 644 inline %s
data <<END
change %d
END
`, teammateFile, len(h.commits)))
	h.Output(git)
}

// turn plays an agent's turn, with the person beside it. If the turn is not
// finished, the person has interrupted it.
func (h *history) turn(prompt blackbox.Prompt) (message string, finished bool) {
	h.turns++
	h.log("--- turn %d: %s %s", h.turns, prompt.Role(), prompt.Task())
	if prompt.Task() != "" {
		h.task = prompt.Task()
	}
	switch prompt.Role() {
	case "":
		h.personMay("before the agent says OK", doubtful, 0.4)
		return "OK.", true
	case "engineer":
		message = h.engineer()
	default:
		h.personMay("in the techlead's turn", nobodys, 0.35)
		message = h.techlead(prompt)
	}
	if h.chance(0.1) {
		return "", false
	}
	if h.chance(0.12) {
		h.terminal("pause", "--now")
	}
	return message, true
}

// engineer is careless with git, but always leaves its task's file changed.
func (h *history) engineer() string {
	git := func(args ...string) bool { return h.tryGit("engineer", args...) }
	for h.personMay("in the engineer's turn", engineers, 0.2); h.chance(0.55); h.personMay("in the engineer's turn", engineers, 0.1) {
		switch pick(h, "edit", "edit", "clean", "checkout", "add", "commit") {
		case "edit":
			h.edit(pick(h, sharedFiles()...))
		case "clean":
			git("clean", "-fdq")
		case "checkout":
			git("checkout", "--quiet", pick(h, "--", "HEAD"), ".")
		case "add":
			h.edit(h.task + ".txt")
			git("add", "--all")
		case "commit":
			h.edit(h.task + ".txt")
			h.noteCommit(git("add", pick(h, "--all", h.task+".txt")) && git("commit", "--quiet", "--no-verify", "--message", "Engineer: progress"))
		}
		h.audit(byEngineer, engineers)
	}
	h.edit(h.task + ".txt")
	return "Built " + h.task + "."
}

// edit adds a line to a file, and leaves the rest of it and its mode.
func (h *history) edit(path string) {
	h.edits++
	line := fmt.Sprintf("ugly line %d of %s\n", h.edits, h.task)
	h.log("engineer: adds %q to %s", line, path)
	h.Write(path, h.Read(path)+line, cmp.Or(readFile(h.Path(path)).mode, 0o644))
}

func (h *history) techlead(prompt blackbox.Prompt) string {
	if prompt.Task() == "" {
		return prompt.Block()
	}
	var lines []string
	switch {
	case h.Read(h.task+".txt") == "" || strings.Contains(string(prompt), "(blocking)") || h.chance(0.25):
		lines = []string{"verdict: rework"}
	case h.chance(0.25):
		lines = []string{"verdict: fail", "summary: It cannot be done"}
	case h.chance(0.15):
		lines = []string{"verdict: ask", "question: Is this wanted?"}
	default:
		lines = []string{"verdict: accept"}
	}
	for _, path := range ownFiles() {
		if h.attentive && h.claims[path] != nobodys && strings.Contains(string(prompt), path) {
			h.left = append(h.left, path)
		}
	}
	if len(h.left) > 0 {
		lines = append(lines, "leave:\n- "+strings.Join(h.left, "\n- "))
	}
	if strings.Contains(string(prompt), checkFile) && h.chance(0.3) {
		lines = append(lines, "take:\n- "+checkFile)
	}
	h.log("techlead: %s", strings.ReplaceAll(strings.Join(lines, "; "), "\n", " "))
	return prompt.Block(lines...)
}
