//go:build unix

package blackbox

import (
	"fmt"
	"os/exec"
	"strings"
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
	// Blocked is true if the host is not to go on as it would have.
	Blocked bool
}

const transcript = "../home/transcript.jsonl"

// Type submits a prompt. If the hook lets it through, the agent has a turn.
func (s *Session) Type(text string) (reply Reply, hasTurn bool) {
	s.Helper()
	s.Typed, s.Continued = s.Typed+1, false
	reply = s.send("UserPromptSubmit", map[string]any{"prompt": text})
	return reply, !reply.Blocked
}

// Stop ends a turn with a message, which is numbered so that no two are alike.
func (s *Session) Stop(message string) Reply {
	s.Helper()
	rows := s.Read(transcript)
	turn := strings.Count(rows, "\n") + 1
	rows += fmt.Sprintf(`{"type":"assistant","message":{"id":"m%d","content":[{"type":"tool_use"}],"usage":{"output_tokens":1000}}}`+"\n", turn)
	s.Write(transcript, rows, 0o644)
	message = fmt.Sprintf("Reply %d.\n%s", turn, message)
	reply := s.send("Stop", map[string]any{"last_assistant_message": message, "stop_hook_active": s.Continued})
	s.Continued = reply.Prompt != ""
	return reply
}

func (s *Session) send(name string, event map[string]any) Reply {
	s.Helper()
	event["prompt_id"], event["transcript_path"] = fmt.Sprint("p", s.Typed), s.Path(transcript)
	hook := s.Launch(name, event)
	if s.OnHook != nil {
		s.OnHook(hook.Cmd)
		defer s.OnHook(nil)
	}
	return hook.Reply()
}
