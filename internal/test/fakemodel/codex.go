package fakemodel

import (
	"encoding/json"
	"html"
	"net/http"
	"strconv"
	"strings"

	"epicloop/roles"
)

func readResponses(header http.Header, body []byte) (Request, error) {
	var wire struct {
		Model string `json:"model"`
		Text  struct {
			Format struct {
				Schema json.RawMessage `json:"schema"`
			} `json:"format"`
		} `json:"text"`
		Input []struct {
			Type    string  `json:"type"`
			Role    string  `json:"role"`
			Content content `json:"content"`
			Output  content `json:"output"`
		} `json:"input"`
	}
	if err := json.Unmarshal(body, &wire); err != nil {
		return Request{}, err
	}
	r := Request{Host: roles.Codex, Kind: Turn, Session: header.Get("Session-Id"), Model: wire.Model}
	for _, item := range wire.Input {
		switch text := item.Content.text(); {
		case strings.HasSuffix(item.Type, "_call_output"):
			r.Calls, r.Output = r.Calls+1, item.Output.text()
		case strings.HasPrefix(text, "<hook_prompt"):
			_, text, _ = strings.Cut(text, ">")
			text, _, _ = strings.Cut(text, "</hook_prompt>")
			r.prompted(html.UnescapeString(text), true)
		case strings.HasPrefix(text, "Message Type: NEW_TASK"):
			_, text, _ = strings.Cut(text, "Payload:\n")
			r.prompted(text, false)
		case item.Role == "assistant" || text == "" || isCodexContext(text):
		default:
			r.prompted(text, item.Role == "developer")
		}
	}
	switch {
	case strings.Contains(header.Get("X-Codex-Turn-Metadata"), `"request_kind":"compaction"`):
		r.Kind = Compaction
	case strings.Contains(string(wire.Text.Format.Schema), `"title"`):
		r.Kind = Side
	case header.Get("Thread-Id") != r.Session:
		r.Kind = Subagent
	}
	return r, nil
}

// isCodexContext reports whether Codex wrote text itself, which it does in
// elements such as <environment_context>.
func isCodexContext(text string) bool {
	return strings.HasPrefix(text, "<") && strings.HasSuffix(strings.TrimSpace(text), ">")
}

func answerResponses(x exchange) {
	if x.reply.Fault != "" {
		refuseResponses(x)
		return
	}
	id := "resp_" + x.id
	x.event("response.created", object{"response": object{"id": id}})
	send := func(item object) { x.event("response.output_item.done", object{"item": item}) }
	if text := x.reply.Text; text != "" {
		send(object{"type": "message", "role": "assistant", "id": "msg_" + x.id, "content": []object{{"type": "output_text", "text": text}}})
	}
	run := func(name, line string, wait int) {
		// A login shell would reset PATH from the machine's profile.
		arguments := encode(object{"cmd": line, "login": false, "yield_time_ms": wait})
		send(object{"type": "function_call", "call_id": name + x.id, "name": "exec_command", "arguments": arguments})
	}
	const longestWait, shortestWait = 30_000, 250
	if file := x.reply.Write; file != nil {
		// Codex turns this into its edit tool, which not every model is offered by name.
		run("patch_", "apply_patch <<'EOF'\n"+file.patch()+"EOF", longestWait)
	}
	if line := x.reply.Shell; x.reply.Background {
		run("shell_", line, shortestWait)
	} else if line != "" {
		run("shell_", line, longestWait)
	}
	if prompt := x.reply.Spawn; prompt != "" {
		arguments := encode(object{"task_name": "work_" + x.id, "message": prompt})
		send(object{"type": "function_call", "call_id": "spawn_" + x.id, "namespace": "collaboration", "name": "spawn_agent", "arguments": arguments})
	}
	used := x.reply.Usage
	x.event("response.completed", object{"response": object{"id": id, "usage": object{
		"input_tokens":          used.Total() - used.Output,
		"input_tokens_details":  object{"cached_tokens": used.CacheRead, "cache_write_tokens": used.CacheWrite},
		"output_tokens":         used.Output,
		"output_tokens_details": object{"reasoning_tokens": 0},
		"total_tokens":          used.Total(),
	}}})
}

func (f File) patch() string {
	lines := strings.ReplaceAll(strings.TrimSuffix(f.Content, "\n"), "\n", "\n+")
	return "*** Begin Patch\n*** Add File: " + f.Path + "\n+" + lines + "\n*** End Patch\n"
}

func refuseResponses(x exchange) {
	fail := func(code, message string) {
		x.event("response.failed", object{"response": object{"id": "resp_" + x.id, "error": object{"code": code, "message": message}}})
	}
	switch x.reply.Fault {
	case Overload:
		fail("server_is_overloaded", "The server is overloaded.")
	case Billing:
		fail("insufficient_quota", "You exceeded your current quota.")
	case UsageLimit:
		reset := x.reply.ResetAt.Unix()
		x.Header().Set("X-Codex-Primary-Used-Percent", "100")
		x.Header().Set("X-Codex-Primary-Window-Minutes", "300")
		x.Header().Set("X-Codex-Primary-Reset-At", strconv.FormatInt(reset, 10))
		x.refuse(http.StatusTooManyRequests, object{"type": "usage_limit_reached", "plan_type": "plus", "resets_at": reset})
	case SignIn:
		x.refuse(http.StatusUnauthorized, object{"type": "invalid_request_error", "code": "invalid_api_key", "message": "Incorrect API key provided."})
	case UnknownModel:
		x.refuse(http.StatusNotFound, object{"type": "invalid_request_error", "code": "model_not_found",
			"message": "The model `" + x.request.Model + "` does not exist or you do not have access to it."})
	}
}
