//go:build unix

package faulttest

import (
	"os"
	"strings"
	"testing"

	"epicloop/epicstate"
	"epicloop/roles"
)

const acceptT1 = "```epicloop\nturn: 3\nverdict: accept\nsummary: Do T1\nnext: T2\ndecisions:\n- A choice\n```\nDo two."

// killedInCommit returns a site whose hook was killed while T1's commit was in a
// pre-commit hook. That goes on once .git/go exists, and refuses if .git/no does.
func killedInCommit(t *testing.T, checkMinutes float64) *site {
	t.Parallel()
	s := boundSite(t, "", checkMinutes)
	s.send(s.stop("Bound."))
	s.send(s.stop("```epicloop\nturn: 1\nnext: T1\n```\nDo one."))
	s.write("one.txt", "the engineer's")
	s.send(s.stop("Done."))
	s.write(".git/hooks/pre-commit", "#!/bin/sh\n[ -e .git/ran ] || { echo >.git/ran; until [ -e .git/go ]; do sleep 0.02; done; }\necho >>.git/ran\n! [ -e .git/no ]\n")
	h := s.launch(s.stop(acceptT1))
	s.await(".git/ran")
	if h.kill(); !h.reply().lost {
		t.Fatal("the hook had ended by itself")
	}
	return s
}

// letCommitEnd lets the commit that outlived the hook land, or fail.
func (s *site) letCommitEnd(lands bool) {
	if !lands {
		s.write(".git/no", "")
	}
	s.write(".git/go", "")
	s.settle()
	_ = os.Remove(s.path(".git/no"))
}

func (s *site) expectGit(want string, args ...string) {
	s.Helper()
	if got := s.git(args...); got != want {
		s.Errorf("git %s: got %q, want %q", strings.Join(args, " "), got, want)
	}
}

func (s *site) expectT2Begins() {
	s.Helper()
	if r := s.send(s.stop(acceptT1)); !strings.Contains(r.prompt, "Do two.") {
		s.Errorf("got %+v", r)
	}
	s.expectGit("Do T1\n", "log", "--format=%s", "--grep=^Task: T1")
}

func TestRecoveryWaitsForTheCommitThatOutlivedTheHook(t *testing.T) {
	s := killedInCommit(t, 10)
	release := s.command("sh", "-c", "sleep 0.5; : >.git/go")
	s.must(release.Start())
	s.expectT2Begins()
	s.must(release.Wait())
	if s.settle(); s.read(".git/ran") != "\n\n" {
		t.Error("a second commit ran beside the first")
	}
}

func TestRecoveryEndsACommitThatHangs(t *testing.T) {
	s := killedInCommit(t, 0.05)
	s.expectT2Begins()
	s.settle()
}

func TestCommitAfterACrashDoesNotTakeTheTaskBack(t *testing.T) {
	s := killedInCommit(t, 10)
	s.letCommitEnd(true)
	s.write("mine.txt", "mine")
	s.git("add", "mine.txt")
	s.git("commit", "--quiet", "--message", "My own")
	s.expectGit("mine.txt\n", "show", "--format=", "--name-only")
	s.write("mine.txt", "staged")
	s.git("add", "mine.txt")
	s.expectT2Begins()
	s.expectGit("M  mine.txt\n", "status", "--porcelain")
}

func TestRecoveryKeepsWhatAPersonCommittedOfTheTask(t *testing.T) {
	s := killedInCommit(t, 10)
	s.letCommitEnd(false)
	s.write("one.txt", "improved")
	s.git("add", "--all")
	s.git("commit", "--quiet", "--message", "My own")
	s.expectT2Begins()
	s.expectGit("improved", "show", "HEAD:one.txt")
	s.expectGit("", "status", "--porcelain")
}

func TestCommitRefusedInRecoveryIsUndone(t *testing.T) {
	s := killedInCommit(t, 10)
	s.letCommitEnd(false)
	s.write(".git/no", "")
	s.write(trackerPath, s.read(trackerPath)+"\nA person's remark.\n")
	s.write(s.epic.Rel(epicstate.RisksFile), "A person's worry.\n")
	s.write(s.epic.Rel(epicstate.DecisionsFile), s.read(s.epic.Rel(epicstate.DecisionsFile))+"- A person's choice\n")
	r := s.send(s.stop(acceptT1))
	plan, log := s.read(trackerPath), s.read(s.epic.Rel(epicstate.LogFile))
	if !strings.Contains(r.prompt, "refused") || strings.Contains(plan, "[x]") || !strings.Contains(plan, "remark") || strings.Contains(log, "T1") {
		t.Errorf("got %+v\n%s\n%s", r, plan, log)
	}
	if books := s.read(s.epic.Rel(epicstate.RisksFile)) + s.read(s.epic.Rel(epicstate.DecisionsFile)); strings.Count(books, "A person's") != 2 {
		t.Errorf("what a person wrote is lost: %q", books)
	}
}

func TestUnbindIsANextStepFromAStepThatCannotBeCompleted(t *testing.T) {
	s := killedInCommit(t, 10)
	s.letCommitEnd(false)
	s.git("branch", "--move", "renamed")
	if r := s.send(s.stop(acceptT1)); r.prompt != "" || !strings.Contains(r.told, "git checkout main") || !strings.Contains(r.told, "epicloop unbind") {
		t.Fatalf("got %+v", r)
	}
	s.run(binary, "unbind")
	s.send(s.typed("epicloop start " + slug))
	if r := s.send(s.stop("OK")); r.prompt == "" || s.read("one.txt") != "the engineer's" {
		t.Errorf("got %+v", r)
	}
}

func TestLetterIsNotReadTwice(t *testing.T) {
	s := boundSite(t, "", 1)
	s.must(s.epic.Post(roles.Event{Act: &roles.Act{Kind: roles.NoteAct, Text: "Mind the gap."}}))
	path := ".git/epicloop/" + slug + "/inbox/" + s.epic.Inbox()[0].Name()
	letter := s.read(path)
	s.send(s.typed("continue"))
	s.write(path, letter) // as a crash before its removal leaves it
	if r := s.send(s.stop("OK")); strings.Count(r.prompt, "Mind the gap.") != 1 {
		t.Errorf("got %+v", r)
	}
}
