package host

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"epicloop/roles"
)

func TestParsers(t *testing.T) {
	t.Setenv("CODEX_HOME", t.TempDir())
	t.Setenv("CLAUDE_CONFIG_DIR", t.TempDir())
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
			Result{Outcome: Finished, Message: "You've hit your limit", Model: "m", USD: &cost, Usage: Usage{Input: 3, Output: 4}}},
		"two results": {roles.Claude,
			`{"type":"result","subtype":"success","result":"a","permission_denials":[{"tool_name":"Bash","tool_input":{"command":"make"}},{"tool_name":"WebFetch"},{"tool_name":"WebFetch"}]}
			{"type":"result","subtype":"success","result":"b"}`,
			Result{Outcome: Finished, Message: "b", Denied: []string{"Bash(make)", "WebFetch"}}},
		"an empty answer to a task's notice is no result": {roles.Claude, `{"type":"result","subtype":"success","result":"","origin":{"kind":"task-notification"}}`, Result{}},
		"one with words is": {roles.Claude, `{"type":"result","subtype":"success","result":"a","origin":{"kind":"task-notification"}}`, Result{Outcome: Finished, Message: "a"}},
		"usage limit": {roles.Claude,
			`{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":9}}
			{"type":"assistant","error":"rate_limit"}` + "\n" + failed,
			Result{Outcome: Failed, Detail: "why", Failure: Failure{Kind: roles.UsageLimit, Detail: "why", ResetAt: time.Unix(9, 0)}}},
		"passing rate limit": {roles.Claude,
			`{"type":"rate_limit_event","rate_limit_info":{"status":"allowed","resetsAt":9}}
			{"type":"assistant","error":"rate_limit"}` + "\n" + failed,
			Result{Outcome: Failed, Detail: "why", Failure: Failure{Kind: roles.Overload, Detail: "why"}}},
		"a limit that only the result names": {roles.Claude,
			`{"type":"system","subtype":"init","model":"m"}
			{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":9}}
			{"type":"result","subtype":"success","is_error":true,"result":"why","api_error_status":429}`,
			Result{Outcome: Failed, Model: "m", Detail: "why", Failure: Failure{Kind: roles.UsageLimit, Detail: "why", ResetAt: time.Unix(9, 0)}}},
		"a limit with no rollout": {roles.Codex, `{"type":"turn.failed","error":{"message":"You’ve hit your usage limit."}}`,
			Result{Outcome: Failed, Detail: "You’ve hit your usage limit.", Failure: Failure{Kind: roles.UsageLimit, Detail: "You’ve hit your usage limit."}}},
		"unknown model": {roles.Claude, `{"type":"assistant","error":"model_not_found"}` + "\n" + failed, Result{Outcome: Failed, Detail: "why", Failure: Failure{Kind: roles.UnknownModel, Detail: "why"}}},
		"turn limit":    {roles.Claude, `{"type":"result","subtype":"error_max_turns","is_error":true,"errors":["why"]}`, Result{Outcome: OverBudget, Detail: "why"}},
		"interrupted":   {roles.Claude, `{"type":"result","subtype":"error_during_execution","is_error":true}`, Result{Outcome: Crashed, Detail: "error_during_execution"}},
		"cut short": {roles.Claude,
			strings.Repeat(`{"type":"assistant","message":{"id":"a","usage":{"input_tokens":7}}}`+"\n", 2) + `{"type":"result","subt`,
			Result{Usage: Usage{Input: 7}}},
		"retries and warnings are no failure": {roles.Codex,
			`{"type":"error","message":"Reconnecting"}
			{"type":"item.completed","item":{"type":"agent_message","text":"first"}}
			{"type":"item.completed","item":{"type":"command_execution","command":"rm x","status":"declined"}}
			{"type":"item.completed","item":{"type":"agent_message","text":"last"}}
			{"type":"item.completed","item":{"type":"error","message":"odd model"}}
			{"type":"turn.completed","usage":{"input_tokens":10,"cached_input_tokens":4,"output_tokens":1}}`,
			Result{Outcome: Finished, Message: "last", Denied: []string{"rm x"}, Usage: Usage{Input: 6, CacheRead: 4, Output: 1}}},
		"failure without a rollout": {roles.Codex, `{"type":"turn.failed","error":{"message":"why"}}`, Result{Outcome: Failed, Detail: "why", Failure: Failure{Kind: roles.UnknownFailure, Detail: "why"}}},
		"a message is no result":    {roles.Codex, `{"type":"item.completed","item":{"type":"agent_message","text":"done"}}`, Result{}},
	} {
		_, parser, _ := Named(test.host).Headless(Turn{Profile: stockProfile})
		for line := range strings.Lines(test.output) {
			parser.Line([]byte(line))
		}
		if got := parser.Result(); !reflect.DeepEqual(got, test.want) {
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
		if got := commandRules(line); !slices.Equal(got, want) {
			t.Errorf("%s: got %q", line, got)
		}
	}
}
