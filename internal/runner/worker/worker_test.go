package worker

import (
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"epicloop/hook/transcript"
	"epicloop/roles"
)

func TestParsers(t *testing.T) {
	t.Setenv("CODEX_HOME", t.TempDir())
	const failed = `{"type":"result","subtype":"success","is_error":true,"result":"why"}`
	cost := 0.5
	for name, test := range map[string]struct {
		host   roles.Host
		output string
		want   Result
	}{
		"prose about limits is only prose": {roles.Claude,
			`noise
			{"type":"assistant","message":{"model":"m","content":[{"name":"Odd","input":{"command":1}}]}}
			{"type":"assistant","parent_tool_use_id":"t","error":"rate_limit","message":{"model":"sub"}}
			{"type":"result","subtype":"success","result":"You've hit your limit","total_cost_usd":0.5,"modelUsage":{"m":{"inputTokens":1},"sub":{"inputTokens":2,"outputTokens":4}}}`,
			Result{Outcome: Finished, Message: "You've hit your limit", Model: "m", USD: &cost, Usage: transcript.Usage{Input: 3, Output: 4}}},
		"two results": {roles.Claude,
			`{"type":"result","subtype":"success","result":"a","permission_denials":[{"tool_name":"Bash","tool_input":{"command":"make"}},{"tool_name":"WebFetch"},{"tool_name":"WebFetch"}]}
			{"type":"result","subtype":"success","result":"b"}`,
			Result{Outcome: Finished, Message: "b", Denied: []string{"Bash(make)", "WebFetch"}}},
		"usage limit": {roles.Claude,
			`{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":9}}
			{"type":"assistant","error":"rate_limit"}` + "\n" + failed,
			Result{Outcome: UsageLimit, Detail: "why", ResetAt: time.Unix(9, 0)}},
		"passing rate limit": {roles.Claude,
			`{"type":"rate_limit_event","rate_limit_info":{"status":"allowed","resetsAt":9}}
			{"type":"assistant","error":"rate_limit"}` + "\n" + failed,
			Result{Outcome: Overload, Detail: "why"}},
		"a limit that only the result names": {roles.Claude,
			`{"type":"system","subtype":"init","model":"m"}
			{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":9}}
			{"type":"result","subtype":"success","is_error":true,"result":"why","api_error_status":429}`,
			Result{Outcome: UsageLimit, Model: "m", Detail: "why", ResetAt: time.Unix(9, 0)}},
		"a limit with no rollout": {roles.Codex, `{"type":"turn.failed","error":{"message":"You’ve hit your usage limit."}}`,
			Result{Outcome: UsageLimit, Detail: "You’ve hit your usage limit."}},
		"unknown model": {roles.Claude, `{"type":"assistant","error":"model_not_found"}` + "\n" + failed, Result{Outcome: UnknownModel, Detail: "why"}},
		"turn limit":    {roles.Claude, `{"type":"result","subtype":"error_max_turns","is_error":true,"errors":["why"]}`, Result{Outcome: OverBudget, Detail: "why"}},
		"interrupted":   {roles.Claude, `{"type":"result","subtype":"error_during_execution","is_error":true}`, Result{Outcome: Crashed, Detail: "error_during_execution"}},
		"cut short": {roles.Claude,
			strings.Repeat(`{"type":"assistant","message":{"id":"a","usage":{"input_tokens":7}}}`+"\n", 2) + `{"type":"result","subt`,
			Result{Usage: transcript.Usage{Input: 7}}},
		"retries and warnings are no failure": {roles.Codex,
			`{"type":"error","message":"Reconnecting"}
			{"type":"item.completed","item":{"type":"agent_message","text":"first"}}
			{"type":"item.completed","item":{"type":"command_execution","command":"rm x","status":"declined"}}
			{"type":"item.completed","item":{"type":"agent_message","text":"last"}}
			{"type":"item.completed","item":{"type":"error","message":"odd model"}}
			{"type":"turn.completed","usage":{"input_tokens":10,"cached_input_tokens":4,"output_tokens":1}}`,
			Result{Outcome: Finished, Message: "last", Denied: []string{"rm x"}, Usage: transcript.Usage{Input: 6, CacheRead: 4, Output: 1}}},
		"failure without a rollout": {roles.Codex, `{"type":"turn.failed","error":{"message":"why"}}`, Result{Outcome: Crashed, Detail: "why"}},
		"a message is no result":    {roles.Codex, `{"type":"item.completed","item":{"type":"agent_message","text":"done"}}`, Result{}},
	} {
		h, err := newHost(Request{Host: test.host})
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(test.output) {
			h.read([]byte(line))
		}
		if got := h.result(); !reflect.DeepEqual(got, test.want) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestCommandRules(t *testing.T) {
	for line, want := range map[string][]string{
		"":                  nil,
		"go test ./...":     {"Bash(go test ./...)", "Bash(go test ./... *)"},
		"(cd a && make)":    {`Bash(\(cd a && make\))`, "Bash(cd a)", "Bash(make)"},
		"grep 'a && b' log": {"Bash(grep 'a && b' log)", "Bash(grep 'a && b' log *)"},
	} {
		if got := commandRules(line, true); !slices.Equal(got, want) {
			t.Errorf("%s: got %q", line, got)
		}
	}
}

func TestMisbehavingHost(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the stand-in for the host is a shell script")
	}
	for name, test := range map[string]struct {
		script string
		want   Outcome
		detail string
	}{
		"exit 0 proves nothing":      {"echo oops >&2", Crashed, "oops"},
		"nor does exit 1":            {`printf '{"type":"result","subtype":"success"}'; exit 1`, Finished, ""},
		"complaints are no activity": {"while sleep 0.05; do echo stuck >&2; done", Idle, "silent"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			if err := os.WriteFile(filepath.Join(dir, "claude"), []byte("#!/bin/sh\n"+test.script), 0o755); err != nil {
				t.Fatal(err)
			}
			t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
			r := Request{Host: roles.Claude, Dir: dir}
			if test.want == Idle {
				r.Idle = 300 * time.Millisecond
			}
			if got := expect(t.Context(), t, r, test.want); !strings.Contains(got.Detail, test.detail) {
				t.Errorf("got %q", got.Detail)
			}
		})
	}
}

func TestMissingHost(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if _, err := Run(t.Context(), Request{Host: roles.Codex}); err == nil || !strings.Contains(err.Error(), "codex is not on PATH") {
		t.Errorf("got %v", err)
	}
}

func TestPrintable(t *testing.T) {
	if got := printable("\n é\x1b[2J\r\nmore"); got != "é [2J" {
		t.Errorf("got %q", got)
	}
}
