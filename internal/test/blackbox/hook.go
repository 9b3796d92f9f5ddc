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

// A Hook is a call of the hook that has been started.
type Hook struct {
	*exec.Cmd
	site   *Site
	name   string
	output bytes.Buffer
}

// Launch starts the hook on an event of the session "s1", through a wrapper's
// command line if one is given.
func (s *Site) Launch(name string, event map[string]any, wrapper ...string) *Hook {
	s.Helper()
	event["hook_event_name"], event["permission_mode"] = name, "default"
	rest, err := json.Marshal(event)
	s.Must(err)
	// The session comes first, as it does from a host, so an event that is cut short still names it.
	input := fmt.Appendf(nil, `{"session_id":"s1","cwd":%q,%s`, s.Root, rest[1:])
	wrapper = append(wrapper, "epicloop", "hook", "--host", "claude")
	h := &Hook{Cmd: s.Command(wrapper[0], wrapper[1:]...), site: s, name: name}
	h.Stdin, h.Stdout, h.Stderr = bytes.NewReader(input), &h.output, &h.output
	s.Must(h.Start())
	return h
}

// Reply waits for the hook to end.
func (h *Hook) Reply() Reply {
	h.site.Helper()
	err := h.Wait()
	if h.ProcessState.Sys().(syscall.WaitStatus).Signal() == syscall.SIGKILL {
		return Reply{Killed: true, Blocked: true}
	}
	var out struct {
		Decision, Reason, SystemMessage, StopReason string
		HookSpecificOutput                          struct{ AdditionalContext string }
	}
	if err == nil && h.output.Len() > 0 {
		err = json.Unmarshal(h.output.Bytes(), &out)
	}
	if err != nil || strings.Contains(out.SystemMessage, "internal error") {
		h.site.Fatalf("the %s hook failed: %v\n%s", h.name, err, &h.output)
	}
	reply := Reply{
		Prompt: Prompt(out.HookSpecificOutput.AdditionalContext), Told: out.SystemMessage + out.StopReason,
		Blocked: out.Decision == "block" || out.StopReason != "",
	}
	if h.name == "Stop" {
		reply.Prompt += Prompt(out.Reason)
	} else {
		reply.Told += out.Reason
	}
	return reply
}
