package host

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"epicloop/roles"
)

// codexOutput follows "codex exec --json". That output gives an error only as
// prose and names no model, so those come from the rollout.
type codexOutput struct {
	so      Result // so far
	earlier Usage  // of a resumed session, which Codex counts again
	latest  string // the agent's latest message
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

// What a turn does without, as settings. Nobody could answer a question, and
// Codex's subagents take 7 KB of each request.
const (
	codexUnneeded = `agents.enabled=false, features.goals=false, features.sleep_tool=false, skills.bundled.enabled=false,
		tools.experimental_request_user_input.enabled=false`
	codexEngineersOnly = `web_search="disabled", skills.include_instructions=false, features.apps=false, features.plugins=false,
		features.image_generation=false`
	// No setting removes the tool for patches, but the sandbox refuses each.
	codexWithoutTools = `sandbox_mode="read-only", features.shell_tool=false, features.view_image=false, features.hooks=false,
		features.memories=false, notify=[], project_doc_max_bytes=0, include_permissions_instructions=false`
)

func codexHeadless(r Turn) ([]string, Parser, error) {
	settings, err := codexAccess(r)
	if err != nil {
		return nil, nil, err
	}
	settings = slices.Concat(settings, patterns(codexUnneeded, ""), []string{`approval_policy="never"`, "instructions=" + tomlString(r.instructions())})
	if r.BooksOnly || r.Opinion {
		settings = append(settings, patterns(codexEngineersOnly, "")...)
	}
	if r.Path != "" {
		settings = append(settings, selectPath(r.Path))
	}
	if r.Effort != "" {
		settings = append(settings, "model_reasoning_effort="+tomlString(r.Effort))
	}
	// Without --cd, a resumed agent would go back to the folder where it began.
	args := []string{"exec", "--json", "--cd=" + r.Dir}
	for _, setting := range settings {
		args = append(args, "-c", setting)
	}
	if r.Model != "" {
		args = append(args, "--model="+r.Model)
	}
	if r.Opinion {
		args = append(args, "--skip-git-repo-check")
	}
	output := &codexOutput{}
	if rollout := findRollout(r.Resume); rollout != "" {
		output.earlier, _, _ = readUsage(rollout, 0, codexUsage)
		args = append(args, "resume", r.Resume)
	}
	return append(args, "-"), output, nil
}

// codexAccess returns the settings that say what the agent can reach.
func codexAccess(r Turn) ([]string, error) {
	switch {
	case r.Opinion:
		config, err := codexConfig("codex", r.Dir)
		var off []string // tables are merged, so each server must be named
		for name := range config.Servers {
			off = append(off, tomlString(name)+"={enabled=false}")
		}
		return append(patterns(codexWithoutTools, ""), "mcp_servers={"+strings.Join(off, ",")+"}"), err
	case r.SkipPermissions:
		return []string{`sandbox_mode="danger-full-access"`}, nil
	}
	profile, err := codexProfile("codex", r.Profile, r.Dir)
	if r.BooksOnly && err == nil {
		return booksProfile(r, profile)
	}
	return []string{selectProfile(profile)}, err
}

func codexAllowed(r Turn) string {
	switch {
	case r.Opinion || r.SkipPermissions:
		return ""
	case r.BooksOnly:
		return "You may read files and run tests, in a sandbox where the only part of the project that you can write is the epic's folder."
	}
	return "You may edit the project and run any command, in a sandbox that may close the network, .git and folders outside the project; do not commit, push or publish."
}

// tomlString quotes text. JSON's escapes are TOML's too.
func tomlString(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

func (c *codexOutput) Line(line []byte) (activity string, concluded bool) {
	var e codexEvent
	_ = json.Unmarshal(line, &e) // a field of another type is left out, and the rest is read
	switch item := e.Item; e.Type {
	case "thread.started":
		c.so.Session = e.Thread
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
	r, rollout := c.so, findRollout(c.so.Session)
	turn, _ := latestTurn(rollout)
	r.Model = turn.Payload.Model
	if r.Outcome != Finished {
		r.Usage, _, _ = readUsage(rollout, 0, codexUsage)
	}
	r.Usage = r.Usage.beyond(c.earlier)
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
