package fakemodel

import (
	"encoding/json"
	"net/http"
	"strconv"
	"strings"

	"epicloop/roles"
)

func readMessages(header http.Header, body []byte) (Request, error) {
	var wire struct {
		Model    string     `json:"model"`
		System   content    `json:"system"`
		Tools    []struct{} `json:"tools"`
		Messages []struct {
			Role    string  `json:"role"`
			Content content `json:"content"`
		} `json:"messages"`
	}
	if err := json.Unmarshal(body, &wire); err != nil {
		return Request{}, err
	}
	r := Request{Host: roles.Claude, Kind: Turn, Session: header.Get("X-Claude-Code-Session-Id"), Model: wire.Model}
	summarise := false // a hook's text may come after that request
	for _, message := range wire.Messages {
		if message.Role == "assistant" {
			continue
		}
		for _, p := range message.Content {
			if p.Type == "tool_result" {
				r.Calls, r.Output = r.Calls+1, p.Content.text()
			} else if text, ok := claudeHookText(p.Text); ok {
				r.prompted(text, true)
			} else if message.Role == "user" && p.Text != "" && !strings.HasPrefix(p.Text, "<system-reminder>") {
				r.prompted(p.Text, false)
				summarise = strings.Contains(p.Text, "create a detailed summary of")
			}
		}
	}
	switch {
	case summarise:
		r.Kind = Compaction
	case len(wire.Tools) == 0 && !strings.Contains(wire.System.text(), "second opinion"):
		r.Kind = Side
	case header.Get("X-Claude-Code-Agent-Id") != "":
		r.Kind = Subagent
	}
	return r, nil
}

// claudeHookText returns what a hook said, if text carries that.
func claudeHookText(text string) (string, bool) {
	for _, lead := range []string{" hook additional context: ", "Stop hook feedback:\n"} {
		if _, said, ok := strings.Cut(text, lead); ok {
			said, _, _ = strings.Cut(said, "\n</system-reminder>")
			return said, true
		}
	}
	return "", false
}

func answerMessages(x exchange) {
	if x.reply.Fault != "" {
		refuseMessages(x)
		return
	}
	used := x.reply.Usage
	x.event("message_start", object{"message": object{
		"id": "msg_" + x.id, "type": "message", "role": "assistant", "model": x.request.Model, "content": []object{},
		"usage": object{
			"input_tokens": used.Input, "output_tokens": 1,
			"cache_read_input_tokens": used.CacheRead, "cache_creation_input_tokens": used.CacheWrite,
		},
	}})
	index, stop := 0, "end_turn"
	block := func(start, delta object) {
		x.event("content_block_start", object{"index": index, "content_block": start})
		x.event("content_block_delta", object{"index": index, "delta": delta})
		x.event("content_block_stop", object{"index": index})
		index++
	}
	call := func(tool string, input object) {
		stop = "tool_use"
		block(object{"type": "tool_use", "id": "toolu_" + x.id + tool, "name": tool, "input": object{}},
			object{"type": "input_json_delta", "partial_json": encode(input)})
	}
	if text := x.reply.Text; text != "" {
		block(object{"type": "text", "text": ""}, object{"type": "text_delta", "text": text})
	}
	if file := x.reply.Write; file != nil {
		call("Write", object{"file_path": file.Path, "content": file.Content})
	}
	if line := x.reply.Shell; line != "" {
		call("Bash", object{"command": line, "run_in_background": x.reply.Background, "dangerouslyDisableSandbox": x.reply.Unsandboxed})
	}
	if prompt := x.reply.Spawn; prompt != "" {
		call("Agent", object{"description": "Scripted work", "prompt": prompt, "subagent_type": "general-purpose"})
	}
	x.event("message_delta", object{"delta": object{"stop_reason": stop}, "usage": object{"output_tokens": used.Output}})
	x.event("message_stop", object{})
}

func refuseMessages(x exchange) {
	switch x.reply.Fault {
	case Overload:
		x.refuse(529, object{"type": "overloaded_error", "message": "Overloaded"})
	case UsageLimit:
		x.Header().Set("Anthropic-Ratelimit-Unified-Status", "rejected")
		x.Header().Set("Anthropic-Ratelimit-Unified-Representative-Claim", "five_hour")
		x.Header().Set("Anthropic-Ratelimit-Unified-Reset", strconv.FormatInt(x.reply.ResetAt.Unix(), 10))
		x.refuse(http.StatusTooManyRequests, object{"type": "rate_limit_error", "message": "Usage limit reached"})
	case SignIn:
		x.refuse(http.StatusUnauthorized, object{"type": "authentication_error", "message": "invalid x-api-key"})
	case Billing:
		x.refuse(http.StatusBadRequest, object{"type": "invalid_request_error", "message": "Your credit balance is too low to access the Anthropic API."})
	case UnknownModel:
		x.refuse(http.StatusNotFound, object{"type": "not_found_error", "message": "model: " + x.request.Model})
	}
}
