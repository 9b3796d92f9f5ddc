//go:build unix

package watchdog

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"epicloop/epicstate"
	"epicloop/internal/git"
	"epicloop/roles"
)

// The machine reads the real clock, so the failures begin at the present.
var began = time.Now().UTC().Truncate(time.Second)

var dog = Dog{Text: "wake up"}

// A session is a running epic whose Codex is a script that notes its calls.
type session struct {
	*testing.T
	epic    epicstate.Epic
	rollout string
}

func newSession(t *testing.T, change func(*epicstate.Record)) session {
	root := t.TempDir()
	t.Setenv("HOME", root)
	t.Setenv("XDG_CONFIG_HOME", root)
	_, initErr := git.Repo{Root: root}.Run("init", "--quiet", "--template=", "--initial-branch=main")
	project, err := epicstate.FindProject(root)
	if err := errors.Join(initErr, err); err != nil {
		t.Fatal(err)
	}
	s := session{t, project.Epic("e"), root + "/home/sessions/2027/01/02/rollout.jsonl"}
	s.must(s.epic.Write(epicstate.TrackerFile, []byte("- [ ] T1 · One\n")))
	s.must(os.WriteFile(root+"/codex", []byte("#!/bin/sh\necho \"${CODEX_HOME##*/} $*\" >> \"$0.calls\"\n"), 0o755))
	record := &epicstate.Record{
		State: roles.State{
			Open: true, Mode: roles.ImplementationMode, Status: roles.Running, Stage: roles.Implementing,
			Turns: []*roles.Turn{{Number: 1, Role: roles.Techlead, Workspace: roles.Main, Sent: began}},
		},
		Checkout: epicstate.Checkout{Repo: project.Repo, Head: git.Head{Branch: "main"}},
		Driver:   epicstate.Driver{ID: "s1", Host: roles.Codex, Transcript: s.rollout, Sandbox: root + "/codex"},
	}
	change(record)
	s.must(s.epic.Save(record))
	return s
}

func (s session) must(err error) {
	if err != nil {
		s.Error(err)
	}
}

func (s session) fail(after time.Duration, code, before string) {
	row := fmt.Sprintf(`{"timestamp":%q,"type":"event_msg","payload":{"type":"task_complete","error":{"message":"no","codex_error_info":%q}}}`,
		began.Add(after).Format(time.RFC3339), code)
	s.must(epicstate.WriteFile(s.rollout, []byte(before+row+"\n")))
}

// wantWakes has four watchers look at once, and then counts all the wakes so far.
func (s session) wantWakes(after time.Duration, n int) {
	s.Helper()
	var watchers sync.WaitGroup
	for range 4 {
		watchers.Go(func() {
			_, err := dog.Tend(s.Context(), s.epic, began.Add(after))
			s.must(err)
		})
	}
	watchers.Wait()
	calls, _ := os.ReadFile(s.epic.Root + "/codex.calls")
	if string(calls) != strings.Repeat("home queue --thread s1 --message wake up\n", n) {
		s.Errorf("after %v, want %d wakes, got %q", after, n, calls)
	}
}

func TestEachOverloadIsAnsweredOnceUpToTheBound(t *testing.T) {
	s := newSession(t, func(r *epicstate.Record) { r.State.Driver.Outage.Tries = 38 })
	s.wantWakes(0, 0)
	s.fail(0, "server_overloaded", "")
	s.wantWakes(9*time.Minute, 0)
	s.wantWakes(10*time.Minute, 1)
	s.wantWakes(time.Hour, 1)
	s.fail(time.Hour, "server_overloaded", "")
	s.wantWakes(69*time.Minute, 1)
	s.wantWakes(70*time.Minute, 2)
	s.fail(2*time.Hour, "server_overloaded", "")
	s.wantWakes(9*time.Hour, 2)
	if record, _ := s.epic.Load(); record.State.Status != roles.Paused || !strings.Contains(record.State.Ending.Reason, "failed 41 times in a row") {
		t.Errorf("the ending is %+v", record.State.Ending)
	}
}

func TestUsageLimitWaitsForItsReset(t *testing.T) {
	s := newSession(t, func(*epicstate.Record) {})
	s.fail(0, "usage_limit_exceeded", fmt.Sprintf(
		`{"type":"event_msg","payload":{"type":"token_count","rate_limits":{"primary":{"used_percent":100,"resets_at":%d}}}}`+"\n", began.Add(3*time.Hour).Unix()))
	s.wantWakes(0, 0)
	s.wantWakes(179*time.Minute, 0)
	s.wantWakes(181*time.Minute, 1)
}

func TestSomeSessionsAreNeverWoken(t *testing.T) {
	for name, change := range map[string]func(*epicstate.Record){
		"paused":   func(r *epicstate.Record) { r.State.Status = roles.Paused },
		"pausing":  func(r *epicstate.Record) { r.State.Stopping = &roles.Stopping{Status: roles.Paused, AfterTasks: true} },
		"planning": func(r *epicstate.Record) { r.State.Mode = roles.PlanningMode },
		"headless": func(r *epicstate.Record) { r.Driver.Headless = true },
		"claude":   func(r *epicstate.Record) { r.Driver.Host = roles.Claude },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSession(t, change)
			s.fail(0, "server_overloaded", "")
			s.wantWakes(time.Hour, 0)
		})
	}
	t.Run("paused during the wait", func(t *testing.T) {
		s := newSession(t, func(*epicstate.Record) {})
		s.fail(0, "server_overloaded", "")
		s.wantWakes(0, 0)
		s.must(s.epic.Post(roles.Event{Act: &roles.Act{Kind: roles.PauseAct}}))
		s.wantWakes(time.Hour, 0)
	})
	t.Run("signed out", func(t *testing.T) {
		s := newSession(t, func(*epicstate.Record) {})
		s.fail(0, "unauthorized", "")
		s.wantWakes(time.Hour, 0)
	})
}
