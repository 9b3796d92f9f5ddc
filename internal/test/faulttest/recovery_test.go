//go:build unix

package faulttest

import (
	"os"
	"strings"
	"testing"

	"epicloop/epicstate"
	"epicloop/internal/test/blackbox"
	"epicloop/roles"
)

const acceptT1 = "```epicloop\nturn: 3\nverdict: accept\nsummary: Do T1\nnext: T2\ndecisions:\n- A choice\n```\nDo two."

// killedInCommit returns a site whose hook was killed while T1's pre-commit hook
// ran. That goes on once .git/go exists, and refuses if .git/no does.
func killedInCommit(t *testing.T, checkMinutes float64) *site {
	t.Parallel()
	s := boundSite(t, "", checkMinutes)
	s.send(s.stop("Bound."))
	s.send(s.stop("```epicloop\nturn: 1\nnext: T1\n```\nDo one."))
	s.write("one.txt", "the engineer's")
	s.send(s.stop("Done."))
	s.write(".git/hooks/pre-commit", "#!/bin/sh\necho begun >>.git/ran\n[ -e .git/once ] || { echo >.git/once; until [ -e .git/go ]; do sleep 0.02; done; }\necho ended >>.git/ran\n! [ -e .git/no ]\n")
	h := s.launch(s.stop(acceptT1))
	s.await(".git/once")
	if blackbox.Kill(h.Cmd); !h.Reply().Killed {
		t.Fatal("the hook had ended by itself")
	}
	return s
}

// releaseCommitHook lets the commit hook end that has outlived epicloop.
func (s *site) releaseCommitHook() {
	s.write(".git/go", "")
	s.Settle()
}

func (s *site) expectGit(want string, args ...string) {
	s.Helper()
	if got := s.Git(args...); got != want {
		s.Errorf("git %s: got %q, want %q", strings.Join(args, " "), got, want)
	}
}

func (s *site) expectT2Begins() {
	s.Helper()
	if r := s.send(s.stop(acceptT1)); !strings.Contains(string(r.Prompt), "Do two.") {
		s.Errorf("got %+v", r)
	}
	s.expectGit("Do T1\n", "log", "--format=%s", "--grep=^Task: T1")
}

func TestRecoveryWaitsForTheCommitHookThatOutlivedIt(t *testing.T) {
	s := killedInCommit(t, 10)
	release := s.Command("sh", "-c", "sleep 0.5; : >.git/go")
	s.Must(release.Start())
	s.expectT2Begins()
	s.Must(release.Wait())
	if s.Settle(); s.Read(".git/ran") != "begun\nended\nbegun\nended\n" {
		t.Errorf("a second commit hook ran beside the first: %q", s.Read(".git/ran"))
	}
}

func TestRecoveryEndsACommitHookThatHangs(t *testing.T) {
	s := killedInCommit(t, 0.05)
	s.expectT2Begins()
	s.Settle()
}

func TestCommitAfterACrashDoesNotTakeTheTaskBack(t *testing.T) {
	s := killedInCommit(t, 10)
	s.releaseCommitHook()
	s.write("mine.txt", "mine")
	s.Git("add", "mine.txt")
	s.Git("commit", "--quiet", "--message", "My own")
	s.expectGit("mine.txt\n", "show", "--format=", "--name-only")
	s.write("mine.txt", "staged")
	s.Git("add", "mine.txt")
	s.expectT2Begins()
	s.expectGit("the engineer's", "show", "HEAD:one.txt")
	s.expectGit("M  mine.txt\n", "status", "--porcelain", "--", "*.txt")
}

func TestRecoveryShowsAgainWhatAPersonCommittedOfTheTask(t *testing.T) {
	s := killedInCommit(t, 10)
	s.releaseCommitHook()
	s.write("one.txt", "improved")
	s.Git("add", "--all")
	s.Git("commit", "--quiet", "--message", "My own")
	r := s.send(s.stop(acceptT1))
	if r.Prompt.Task() != "T1" || !strings.Contains(string(r.Prompt), "improved") {
		t.Fatalf("got %+v", r)
	}
	if r = s.send(s.stop(r.Prompt.Block())); r.Prompt.Task() != "T2" {
		t.Errorf("got %+v", r)
	}
	s.expectGit("improved", "show", "HEAD:one.txt")
	s.expectGit("", "status", "--porcelain", "--", "*.txt")
}

func TestCommitRefusedInRecoveryLeavesTheTaskOpen(t *testing.T) {
	s := killedInCommit(t, 10)
	s.releaseCommitHook()
	s.write(".git/no", "")
	s.write(trackerPath, s.Read(trackerPath)+"\nA person's remark.\n")
	s.write(s.epic.Rel(epicstate.RisksFile), "A person's worry.\n")
	s.write(s.epic.Rel(epicstate.DecisionsFile), s.Read(s.epic.Rel(epicstate.DecisionsFile))+"- A person's choice\n")
	r := s.send(s.stop(acceptT1))
	plan, log := s.Read(trackerPath), s.Read(s.epic.Rel(epicstate.LogFile))
	if !strings.Contains(string(r.Prompt), "refused") || strings.Contains(plan, "[x]") || !strings.Contains(plan, "remark") || strings.Contains(log, "T1") {
		t.Errorf("got %+v\n%s\n%s", r, plan, log)
	}
	if books := s.Read(s.epic.Rel(epicstate.RisksFile)) + s.Read(s.epic.Rel(epicstate.DecisionsFile)); strings.Count(books, "A person's") != 2 {
		t.Errorf("what a person wrote is lost: %q", books)
	}
}

func TestUnbindIsANextStepFromACommitThatCannotBeMade(t *testing.T) {
	s := killedInCommit(t, 10)
	s.releaseCommitHook()
	s.Git("branch", "--move", "renamed")
	if r := s.send(s.stop(acceptT1)); r.Prompt != "" || !strings.Contains(r.Told, "git checkout main") {
		t.Fatalf("got %+v", r)
	}
	s.Epicloop("unbind")
	s.send(s.typed("epicloop start " + slug))
	if r := s.send(s.stop("OK")); r.Prompt == "" || s.Read("one.txt") != "the engineer's" {
		t.Errorf("got %+v", r)
	}
}

func TestLetterIsNotReadTwice(t *testing.T) {
	s := boundSite(t, "", 1)
	s.Must(s.epic.Post(roles.Event{Act: &roles.Act{Kind: roles.NoteAct, Text: "Mind the gap."}}))
	path := s.private("inbox/" + s.epic.Inbox()[0].Name())
	letter, err := os.ReadFile(path)
	s.Must(err)
	s.send(s.typed("continue"))
	s.Must(os.WriteFile(path, letter, 0o644)) // as a crash before its removal leaves it
	if r := s.send(s.stop("OK")); strings.Count(string(r.Prompt), "Mind the gap.") != 1 {
		t.Errorf("got %+v", r)
	}
}

func TestResumedTaskCommitsWhatStayedOfItsWork(t *testing.T) {
	t.Parallel()
	s := boundSite(t, "", 1)
	reply := func(r blackbox.Reply, lines ...string) { s.send(s.stop(r.Prompt.Block(lines...))) }
	reply(s.send(s.stop("Bound.")))
	s.write("one.txt", "from a turn that was cut off")
	s.send(s.typed("continue"))
	s.send(s.stop("OK"))
	reply(s.send(s.stop("Done.")), "verdict: ask", "question: Which one?")
	s.expectGit("?? one.txt\n", "status", "--porcelain", "--", "*.txt")
	s.Epicloop("answer", "T1", "blue")
	s.write("two.txt", "two")
	reply(s.send(s.stop("T2 is finished.")))
	s.write("more.txt", "blue")
	reply(s.send(s.stop("T1 is finished.")))
	s.expectGit("more.txt\none.txt\n", "log", "--format=", "--name-only", "--grep=^Task: T1", "--", "*.txt")
}
