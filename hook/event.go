// Package hook speaks to the hosts: it reads their events, answers in their
// formats, installs itself into their settings and checks that installation.
package hook

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// eventBytes is the largest event that is read.
const eventBytes = 32 << 20

// An Event is what a host writes to a hook's standard input. The two hosts
// agree on most fields.
type Event struct {
	Name       string `json:"hook_event_name"`
	Session    string `json:"session_id"`
	Transcript string `json:"transcript_path"`
	Dir        string `json:"cwd"`
	Model      string `json:"model"`
	Permission string `json:"permission_mode"`
	Subagent   string `json:"agent_id"`

	// PromptID (Claude Code) and TurnID (Codex) stay the same from a user's
	// prompt through all the continuations that follow it.
	PromptID string `json:"prompt_id"`
	TurnID   string `json:"turn_id"`

	Message    string `json:"last_assistant_message"`
	Continued  bool   `json:"stop_hook_active"`
	Background []struct {
		Type   string `json:"type"`
		Status string `json:"status"`
	} `json:"background_tasks"`

	Prompt string `json:"prompt"` // UserPromptSubmit
	Source string `json:"source"` // SessionStart
	Error  string `json:"error"`  // StopFailure
}

// readEvent reads one event. With an error it still returns what it could make
// out, so that a bound session can be told.
func readEvent(in io.Reader) (Event, error) {
	var event Event
	src, err := io.ReadAll(io.LimitReader(in, eventBytes+1))
	src = bytes.TrimPrefix(src, []byte("\ufeff"))
	switch {
	case err != nil:
	case len(src) > eventBytes:
		err = errors.New("it is over 32 MB")
	default:
		err = json.Unmarshal(src, &event)
	}
	if err != nil {
		return salvage(src), fmt.Errorf("the host's event could not be read: %w", err)
	}
	return event, nil
}

// salvage reads the short fields at the start of an event that is cut or malformed.
func salvage(src []byte) Event {
	var event Event
	fields := map[json.Token]*string{"session_id": &event.Session, "cwd": &event.Dir, "hook_event_name": &event.Name}
	dec := json.NewDecoder(bytes.NewReader(src[:min(len(src), 64<<10)]))
	if open, _ := dec.Token(); open != json.Delim('{') {
		return event
	}
	for dec.More() {
		var value json.RawMessage
		key, err := dec.Token()
		if err != nil || dec.Decode(&value) != nil {
			break
		}
		if field := fields[key]; field != nil {
			_ = json.Unmarshal(value, field)
		}
	}
	return event
}

func (e *Event) promptID() string { return e.PromptID + e.TurnID }

// awaitsSubagent reports whether another Stop will follow by itself, when a
// subagent or a workflow of them ends. A shell may be a server, which never does.
func (e *Event) awaitsSubagent() bool {
	for _, task := range e.Background {
		if (task.Type == "subagent" || task.Type == "workflow") && task.Status == "running" {
			return true
		}
	}
	return false
}
