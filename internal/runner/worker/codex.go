package worker

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"epicloop/hook/transcript"
	"epicloop/roles"
)

// codex follows "codex exec --json". That output gives an error only as prose
// and names no model, so those come from the rollout.
type codex struct {
	request Request
	so      Result // so far
	thread  string
	latest  string // the agent's latest message
}

type codexEvent struct {
	Type   string                `json:"type"`
	Thread string                `json:"thread_id"`
	Usage  transcript.CodexUsage `json:"usage"`
	Error  struct {
		Message string `json:"message"`
	} `json:"error"`
	Message string `json:"message"`
	Item    struct {
		Type    string `json:"type"`
		Text    string `json:"text"`
		Command string `json:"command"`
		Status  string `json:"status"`
		Changes []struct {
			Path string `json:"path"`
		} `json:"changes"`
	} `json:"item"`
}

func (c *codex) args() []string {
	r := c.request
	args := []string{"exec", "--json", "-c", `approval_policy="never"`}
	switch {
	case r.SkipPermissions:
		args = append(args, "--sandbox=danger-full-access")
	case !r.BooksOnly:
		args = append(args, "--sandbox=workspace-write")
	case r.EpicDir == "":
		args = append(args, "--sandbox=read-only")
	default:
		// A profile, since workspace-write always opens the working directory.
		args = append(args, "-c", `default_permissions="epicloop"`, "-c", "permissions.epicloop.filesystem="+booksAccess(r))
	}
	if r.Model != "" {
		args = append(args, "--model="+r.Model)
	}
	return append(args, "-")
}

// booksAccess names the project even to read it, in case it lies in a temporary
// folder. Paths are relative where they can be: Codex takes a bracket in one for a glob.
func booksAccess(r Request) string {
	const base = `":root"="read",":tmpdir"="write",":slash_tmp"="write"`
	if inside, err := filepath.Rel(r.Dir, r.EpicDir); err == nil && filepath.IsLocal(inside) {
		return fmt.Sprintf(`{%s,":workspace_roots"={"."="read",%s="write"}}`, base, tomlString(filepath.ToSlash(inside)))
	}
	return fmt.Sprintf(`{%s,":workspace_roots"={"."="read"},%s="write"}`, base, tomlString(r.EpicDir))
}

// tomlString quotes text. JSON's escapes are TOML's too.
func tomlString(text string) []byte {
	quoted, _ := json.Marshal(text)
	return quoted
}

func (c *codex) read(line []byte) (activity string, concluded bool) {
	var e codexEvent
	_ = json.Unmarshal(line, &e) // a field of another type is left out, and the rest is read
	switch item := e.Item; e.Type {
	case "thread.started":
		c.thread = e.Thread
	case "error": // a retry as often as not
		activity = e.Message
	case "item.started":
		if item.Type == "todo_list" {
			break
		}
		activity = cmp.Or(item.Command, item.Type)
		for _, change := range item.Changes {
			activity = "edit " + change.Path
		}
	case "item.completed":
		if item.Type == "agent_message" {
			c.latest, activity = item.Text, item.Text
		}
		if item.Status == "declined" {
			c.so.Denied = append(c.so.Denied, cmp.Or(item.Command, item.Type))
		}
	case "turn.completed":
		c.so.Outcome, c.so.Message, c.so.Usage = Finished, c.latest, e.Usage.Usage()
		concluded = true
	case "turn.failed":
		c.so.Outcome, c.so.Detail = Crashed, e.Error.Message
		concluded = true
	}
	return activity, concluded
}

func (c *codex) result() Result {
	r, rollout := c.so, transcript.Rollout(c.thread)
	r.Model, _ = transcript.CodexModel(rollout)
	if r.Outcome != Finished {
		r.Usage, _, _ = transcript.Read(roles.Codex, rollout, transcript.Cursor{})
	}
	if r.Outcome != Crashed {
		return r
	}
	if failure, ok := transcript.LastFailure(roles.Codex, rollout); ok {
		r.Outcome, r.ResetAt = outcomeOf(failure.Kind), failure.ResetAt
	} else if strings.Contains(r.Detail, "hit your usage limit") {
		r.Outcome = UsageLimit // with no rollout, as when Codex is set to keep none, the reset is unknown
	} else if strings.Contains(r.Detail, "401 Unauthorized") {
		r.Outcome = SignIn
	}
	// Codex has no code for this, and passes on the API's words.
	if r.Outcome == Crashed && strings.Contains(r.Detail, "model") &&
		(strings.Contains(r.Detail, "does not exist") || strings.Contains(r.Detail, "model is not supported")) {
		r.Outcome = UnknownModel
	}
	return r
}
