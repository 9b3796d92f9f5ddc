package host

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"epicloop/roles"
)

// codexOutput follows "codex exec --json". That output gives an error only as
// prose and names no model, so those come from the rollout.
type codexOutput struct {
	so     Result // so far
	thread string
	latest string // the agent's latest message
}

type codexEvent struct {
	Type   string      `json:"type"`
	Thread string      `json:"thread_id"`
	Usage  codexTokens `json:"usage"`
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

func codexHeadless(r Turn) ([]string, Parser) {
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
	return append(args, "-"), &codexOutput{}
}

// booksAccess names the project even to read it, in case it lies in a temporary
// folder. Paths are relative where they can be: Codex takes a bracket in one for a glob.
func booksAccess(r Turn) string {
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

func (c *codexOutput) Line(line []byte) (activity string, concluded bool) {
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
		c.so.Outcome, c.so.Detail = Failed, e.Error.Message
		concluded = true
	}
	return activity, concluded
}

func (c *codexOutput) Result() Result {
	r, rollout := c.so, findRollout(c.thread)
	turn, _ := latestTurn(rollout)
	r.Model = turn.Payload.Model
	if r.Outcome != Finished {
		r.Usage, _, _ = readUsage(rollout, 0, codexUsage)
	}
	if r.Outcome != Failed {
		return r
	}
	// With no rollout, as when Codex is set to keep none, only the words are left.
	failure, recorded := lastFailure(rollout, codexFailure)
	switch {
	case recorded:
	case strings.Contains(r.Detail, "hit your usage limit"):
		failure.Kind = roles.UsageLimit
	case strings.Contains(r.Detail, "401 Unauthorized"):
		failure.Kind = roles.SignIn
	default:
		failure.Kind = roles.UnknownFailure
	}
	failure.Kind, failure.Detail = codexRefusal(failure.Kind, r.Detail), r.Detail
	r.Failure = failure
	return r
}
