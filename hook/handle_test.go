package hook

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"epicloop/epicstate"
	"epicloop/internal/host"
	"epicloop/internal/loop"
	"epicloop/roles"
)

// payloads returns the events that were captured from the hosts, by "host/name".
func payloads(t testing.TB) map[string][]byte {
	files, _ := filepath.Glob("../testdata/payloads/*/*.json")
	if len(files) == 0 {
		t.Fatal("no payloads")
	}
	all := map[string][]byte{}
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		all[filepath.Base(filepath.Dir(file))+"/"+strings.TrimSuffix(filepath.Base(file), ".json")] = content
	}
	return all
}

func hostOf(payload string) roles.Host { return roles.Host(strings.Split(payload, "/")[0]) }

// emptyHome cuts the test off from the user's settings and sessions.
func emptyHome(t *testing.T) string {
	home := t.TempDir()
	for name, value := range map[string]string{
		"HOME": home, "USERPROFILE": home, "GIT_CONFIG_NOSYSTEM": "1", "CLAUDE_CODE_SESSION_ID": "", "CLAUDE_CODE_STOP_HOOK_BLOCK_CAP": "",
	} {
		t.Setenv(name, value)
	}
	return home
}

// A session is bound to an epic, with the techlead's first turn pending.
type session struct {
	t          *testing.T
	host       roles.Host
	epic       epicstate.Epic
	transcript string
}

func newSession(t *testing.T, host roles.Host) session {
	home, dir := emptyHome(t), t.TempDir()
	transcript := filepath.Join(home, "s1.jsonl")
	err := errors.Join(
		epicstate.WriteFile(filepath.Join(home, ".gitconfig"), []byte("[user]\nname = Test\nemail = test@example.invalid\n")),
		epicstate.WriteFile(filepath.Join(dir, ".epic-loop/epics/e/tracker.md"), []byte("---\nverify: none\n---\n- [ ] T1 · One\n- [ ] T2 · Two\n")),
		os.WriteFile(transcript, []byte(`{"type":"turn_context","payload":{"sandbox_policy":{"type":"danger-full-access"}}}`+"\n"), 0o644),
		exec.Command("git", "-C", dir, "init").Run(),
		exec.Command("git", "-C", dir, "commit", "--allow-empty", "-m", "Begin").Run(),
	)
	project, findErr := epicstate.FindProject(dir)
	_, bindErr := loop.Bind(context.Background(), project, "e", "s1", epicstate.Request{Options: roles.Options{Mode: roles.ImplementationMode}})
	if err := errors.Join(err, findErr, bindErr); err != nil {
		t.Fatal(err)
	}
	s := session{t, host, project.Epic("e"), transcript}
	if r := s.send(Event{Name: "Stop", Message: "Bound."}, "first"); !strings.Contains(r, "techlead") {
		t.Fatalf("the first Stop got %s", r)
	}
	return s
}

// send delivers an event of this session, under the id of a user's prompt.
func (s session) send(event Event, prompt string) string {
	s.t.Helper()
	event.Session, event.Dir, event.PromptID, event.TurnID, event.Transcript = "s1", s.epic.Root, prompt, "", s.transcript
	content, _ := json.Marshal(event)
	var out bytes.Buffer
	if code := Handle(s.host, nil, bytes.NewReader(content), &out, &out); code != 0 {
		s.t.Fatalf("exit code %d: %s", code, &out)
	}
	return out.String()
}

func (s session) standing() roles.RunStatus {
	record, err := s.epic.Load()
	if err != nil {
		s.t.Fatal(err)
	}
	return record.State.Status
}

func TestPayloadsLeaveAnUnboundSessionAlone(t *testing.T) {
	home := emptyHome(t)
	for name, content := range payloads(t) {
		event, err := readEvent(bytes.NewReader(content))
		if err != nil || event.Name == "" || event.Session == "" || event.Dir == "" {
			t.Errorf("%s: read %+v, %v", name, event, err)
		}
		var out bytes.Buffer
		if code := Handle(hostOf(name), nil, bytes.NewReader(content), &out, &out); code != 0 || out.Len() > 0 {
			t.Errorf("%s: exit code %d: %s", name, code, &out)
		}
	}
	if written, _ := os.ReadDir(home); len(written) > 0 {
		t.Errorf("wrote %v", written)
	}
}

func TestPayloadsInABoundSession(t *testing.T) {
	all := payloads(t)
	for _, test := range []struct {
		payload, prompt, want string
		standing              roles.RunStatus
	}{
		{"claude/Stop", "first", `"decision":"block"`, roles.Running},
		{"claude/Stop.background-shell", "first", "no epicloop block", roles.Running},
		{"claude/Stop.background-subagent", "first", "", roles.Running},
		{"claude/SubagentStop", "first", "", roles.Running},
		{"claude/SessionStart.compact", "", `"additionalContext":"You are the techlead`, roles.Running},
		{"claude/SessionStart.resume", "", "type: continue", roles.Running},
		{"claude/StopFailure.prompt-too-long", "first", "/clear", roles.Paused},
		{"claude/UserPromptSubmit", "first", "", roles.Running},
		{"claude/UserPromptSubmit", "second", "interrupted", roles.Paused},
		{"claude/UserPromptSubmit.rewake", "second", "", roles.Running},
		{"claude/UserPromptSubmit.limit-reset", "second", "", roles.Running},
		{"claude/UserPromptSubmit.task-notification", "second", "", roles.Running},
		{"codex/stop-null-message", "first", `"reason":"You are the techlead`, roles.Running},
		{"codex/subagent-stop", "first", "", roles.Running},
		{"codex/session-start-compact", "", `"additionalContext":"You are the techlead`, roles.Running},
		{"codex/interrupt", "first", "interrupted", roles.Paused},
	} {
		t.Run(test.payload, func(t *testing.T) {
			s := newSession(t, hostOf(test.payload))
			event, err := readEvent(bytes.NewReader(all[test.payload]))
			if err != nil {
				t.Fatal(err)
			}
			got := s.send(event, test.prompt)
			if !strings.Contains(got, test.want) || (got == "") != (test.want == "") || s.standing() != test.standing {
				t.Errorf("%s, and the reply %s\nwant %s, and %q", s.standing(), got, test.standing, test.want)
			}
		})
	}
}

func TestOnlyAnIdleSessionHasItsPromptSwallowed(t *testing.T) {
	for host, swallowed := range map[roles.Host]string{roles.Claude: `{"continue":false,`, roles.Codex: `{"decision":"block",`} {
		for _, line := range []string{"epicloop note hello", "epicloop skip T9", "epicloop start missing", "stop", "epicloop unbind"} {
			for prompt, want := range map[string]string{"first": `{"hookSpecificOutput":`, "second": swallowed} {
				t.Run(string(host)+"/"+line+"/"+prompt, func(t *testing.T) {
					if got := newSession(t, host).send(Event{Name: "UserPromptSubmit", Prompt: line}, prompt); !strings.HasPrefix(got, want) {
						t.Errorf("got %s", got)
					}
				})
			}
		}
	}
}

type panicReader struct{}

func (panicReader) Read([]byte) (int, error) { panic("boom") }

func TestFaultsNeverExitTwo(t *testing.T) {
	s := newSession(t, roles.Claude)
	stop := `{"session_id":"s1","hook_event_name":"Stop"`
	for name, test := range map[string]struct {
		in    io.Reader
		fault error
		want  string
	}{
		"panic":             {panicReader{}, nil, ""},
		"nothing":           {strings.NewReader(""), nil, ""},
		"not an object":     {strings.NewReader("[1]"), nil, ""},
		"unbound, bad flag": {strings.NewReader(`{"session_id":"s2"}`), errors.New("bad flag"), ""},
		"bound, bad flag":   {strings.NewReader(stop + "}"), errors.New("bad flag"), "bad flag"},
		"bound, cut short":  {strings.NewReader(stop + `,"last`), nil, "could not be read"},
		"bound, too large":  {strings.NewReader(stop + strings.Repeat(" ", eventBytes)), nil, "over 32 MB"},
	} {
		var out, errOut bytes.Buffer
		code := Handle(s.host, test.fault, test.in, &out, &errOut)
		if got := out.String(); code != 0 || errOut.Len() > 0 || !strings.Contains(got, test.want) || (got == "") != (test.want == "") {
			t.Errorf("%s: exit code %d: %s%s", name, code, got, &errOut)
		}
	}
}

func TestPanicInABoundStopPausesAndTells(t *testing.T) {
	s := newSession(t, roles.Claude)
	c := &call{Event: Event{Name: "Stop", Session: "s1"}, host: host.Named(s.host)}
	c.binding, c.bound = epicstate.FindBinding("s1", s.epic.Root)
	var out bytes.Buffer
	code := c.answer(panicReader{}, nil).write(&out, &out)
	if code != 0 || !strings.Contains(out.String(), "internal error: boom") || s.standing() != roles.Paused {
		t.Errorf("exit code %d, %s: %s", code, s.standing(), &out)
	}
}

func FuzzEvent(f *testing.F) {
	for _, content := range payloads(f) {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		event, err := readEvent(bytes.NewReader(content))
		if err == nil && !json.Valid(bytes.TrimPrefix(content, []byte("\ufeff"))) {
			t.Error("read what is not JSON")
		}
		if start, ok := parseStart(event.Prompt); ok && epicstate.CheckSlug(start.slug) != nil {
			t.Errorf("took the slug %q", start.slug)
		}
		if act, ok := parseAct(event.Prompt, "e"); ok && !strings.Contains(event.Prompt, act.Text) {
			t.Errorf("made up the text %q", act.Text)
		}
	})
}
