//go:build unix

package blackbox

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
)

// A Session sends the hook events of one Claude Code session, and keeps a
// transcript in which each turn calls a tool and costs 1,000 tokens.
type Session struct {
	*Site
	// Typed counts the prompts that the person has submitted.
	Typed int
	// Continued is true if the last Stop was answered with a prompt.
	Continued bool
	// OnHook, if set, is given each hook as it starts, and nil when it has ended.
	OnHook func(*exec.Cmd)
}

// A Reply is what came of a hook call.
type Reply struct {
	Prompt Prompt // for the agent
	Told   string // for the person
	Killed bool
}

const transcript = "../home/transcript.jsonl"

// Type submits a prompt. If the hook lets it through, the agent has a turn.
func (s *Session) Type(text string) (reply Reply, hasTurn bool) {
	s.Helper()
	s.Typed, s.Continued = s.Typed+1, false
	reply, blocked := s.send("UserPromptSubmit", map[string]any{"prompt": text})
	return reply, !blocked
}

// Stop ends a turn with a message, which is numbered so that no two are alike.
func (s *Session) Stop(message string) Reply {
	s.Helper()
	rows := s.Read(transcript)
	turn := strings.Count(rows, "\n") + 1
	rows += fmt.Sprintf(`{"type":"assistant","message":{"id":"m%d","content":[{"type":"tool_use"}],"usage":{"output_tokens":1000}}}`+"\n", turn)
	s.Write(transcript, rows, 0o644)
	message = fmt.Sprintf("Reply %d.\n%s", turn, message)
	reply, _ := s.send("Stop", map[string]any{"last_assistant_message": message, "stop_hook_active": s.Continued})
	s.Continued = reply.Prompt != ""
	return reply
}

func (s *Session) send(name string, event map[string]any) (reply Reply, blocked bool) {
	s.Helper()
	event["hook_event_name"], event["session_id"], event["prompt_id"] = name, "s1", fmt.Sprint("p", s.Typed)
	event["cwd"], event["transcript_path"], event["permission_mode"] = s.Root, s.Path(transcript), "default"
	input, err := json.Marshal(event)
	s.Must(err)
	var output bytes.Buffer
	hook := s.Command("epicloop", "hook", "--host", "claude")
	hook.Stdin, hook.Stdout, hook.Stderr = bytes.NewReader(input), &output, &output
	s.Must(hook.Start())
	if s.OnHook != nil {
		s.OnHook(hook)
		defer s.OnHook(nil)
	}
	err = hook.Wait()
	if hook.ProcessState.Sys().(syscall.WaitStatus).Signal() == syscall.SIGKILL {
		return Reply{Killed: true}, true
	}
	var out struct {
		Decision, Reason, SystemMessage, StopReason string
		HookSpecificOutput                          struct{ AdditionalContext string }
	}
	if err == nil && output.Len() > 0 {
		err = json.Unmarshal(output.Bytes(), &out)
	}
	if err != nil || strings.Contains(out.SystemMessage, "internal error") {
		s.Fatalf("the %s hook failed: %v\n%s", name, err, &output)
	}
	reply = Reply{Prompt: Prompt(out.HookSpecificOutput.AdditionalContext), Told: out.SystemMessage + out.StopReason}
	if name == "Stop" {
		reply.Prompt += Prompt(out.Reason)
	} else {
		reply.Told += out.Reason
	}
	return reply, out.Decision == "block" || out.StopReason != ""
}
