package host

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"epicloop/roles"
)

func extend(t testing.TB, path string, text ...string) string {
	t.Helper()
	if path == "" {
		path = filepath.Join(t.TempDir(), "session.jsonl")
	}
	_ = os.MkdirAll(filepath.Dir(path), 0o755)
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err == nil {
		defer f.Close()
		_, err = f.WriteString(strings.Join(text, ""))
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func reply(id, block string, output int) string {
	return fmt.Sprintf(`{"type":"assistant","message":{"id":%q,"content":[{"type":%q}],"usage":{"input_tokens":100,"output_tokens":%d,"cache_read_input_tokens":40,"cache_creation_input_tokens":5}}}`+"\n", id, block, output)
}

func prompt(size int) string {
	return `{"type":"user","message":{"content":"` + strings.Repeat("x", size) + `"},"about":{"type":"assistant"}}` + "\n"
}

func event(payload string) string { return `{"type":"event_msg","payload":{` + payload + "}}\n" }

// tokens is Codex's running total after n requests.
func tokens(n int) string {
	return event(fmt.Sprintf(`"type":"token_count","info":{"total_token_usage":{"input_tokens":%d,"output_tokens":%d,"cached_input_tokens":%d,"cache_write_input_tokens":%d}}`, 145*n, 10*n, 40*n, 5*n))
}

func requests(n int64) Usage { return Usage{100 * n, 10 * n, 40 * n, 5 * n} }

func wantRead(t *testing.T, host roles.Host, path string, from Cursor, want Usage) Cursor {
	t.Helper()
	got, next, err := Named(host).UsageSince(path, from)
	if got != want || err != nil {
		t.Fatalf("got %+v, %v; want %+v", got, err, want)
	}
	return next
}

// However the writes are cut, each request after End counts exactly once.
func TestReadInPieces(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		host := []roles.Host{roles.Claude, roles.Codex}[seed%2]
		request := func(n int) string {
			noise := prompt(random.IntN(chunkSize*2) >> random.IntN(10))
			if host == roles.Codex {
				return tokens(n) + noise + event(`"type":"token_count","info":null`) + tokens(n) + "not JSON\n\n"
			}
			return reply(fmt.Sprint(n), "text", 1) + noise + reply(fmt.Sprint(n), "tool_use", 10)
		}
		path := extend(t, "", request(1), request(2))
		cursor, total, rest := Named(host).TranscriptEnd(path), Usage{}, ""
		for n := range 8 {
			rest += request(3 + n)
		}
		for rest != "" {
			cut := min(1+random.IntN(len(rest))>>random.IntN(6), len(rest))
			extend(t, path, rest[:cut])
			used, next, err := Named(host).UsageSince(path, cursor)
			if err != nil {
				t.Fatal(err)
			}
			cursor, total, rest = next, total.Plus(used), rest[cut:]
		}
		if total != requests(8) || cursor != Named(host).TranscriptEnd(path) {
			t.Fatalf("seed %d: got %+v at %+v", seed, total, cursor)
		}
	}
}

func TestRowsBackwards(t *testing.T) {
	for _, size := range []int{1, chunkSize - 2, chunkSize - 1, chunkSize, 2*chunkSize - 1, 2 * chunkSize} {
		long := strings.Repeat("x", size) + "\n"
		want := []string{long, "a\n", "\n", long, long}
		f, err := open(extend(t, extend(t, "", want...), strings.Repeat("partial", size/7)))
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for row := range f.before(f.end) {
			got = slices.Insert(got, 0, string(row))
		}
		f.Close()
		if !slices.Equal(got, want) {
			t.Errorf("size %d: got %d rows", size, len(got))
		}
	}
}

func TestReadSkipsHugeRows(t *testing.T) {
	path := extend(t, "", tokens(1), prompt(maxRow))
	cursor := wantRead(t, roles.Codex, path, Cursor{}, requests(1))
	wantRead(t, roles.Codex, extend(t, path, tokens(3)), cursor, requests(2))
}

func TestReadAfterLoss(t *testing.T) {
	path := extend(t, "", reply("a", "text", 10), reply("b", "text", 10))
	cursor := Named(roles.Claude).TranscriptEnd(path)
	_ = os.Remove(path)
	if _, next, err := Named(roles.Claude).UsageSince(path, cursor); err == nil || next != cursor {
		t.Errorf("a missing file gave %+v, %v", next, err)
	}
	cursor = wantRead(t, roles.Claude, extend(t, path, reply("a", "text", 10)), cursor, Usage{})
	wantRead(t, roles.Claude, extend(t, path, reply("c", "text", 10)), cursor, requests(1))
}

func TestReadCountsSubagents(t *testing.T) {
	path := extend(t, "", prompt(1))
	agent := func(name string) string {
		return filepath.Join(strings.TrimSuffix(path, ".jsonl"), "subagents", "agent-"+name+".jsonl")
	}
	extend(t, agent("1"), reply("a", "text", 10))
	cursor := Named(roles.Claude).TranscriptEnd(path)
	extend(t, agent("1"), reply("a", "tool_use", 10), reply("b", "text", 10))
	extend(t, agent("2"), reply("c", "text", 10))
	wantRead(t, roles.Claude, path, wantRead(t, roles.Claude, path, cursor, requests(2)), Usage{})
}

func TestCallsSince(t *testing.T) {
	path := extend(t, "", reply("a", "tool_use", 1))
	cursor := Named(roles.Claude).TranscriptEnd(path)
	for _, block := range []string{"text", "tool_use"} {
		if got, err := claude.CallsSince(extend(t, path, reply("b", block, 1)), cursor); got != (block == "tool_use") || err != nil {
			t.Errorf("after %s: got %t, %v", block, got, err)
		}
	}
}

func turn(policy string) string {
	return `{"type":"turn_context","payload":{"sandbox_policy":{"type":"` + policy + `"}}}` + "\n"
}

func TestSandbox(t *testing.T) {
	quoted := `{"type":"response_item","payload":{"type":"turn_context","sandbox_policy":{"type":"danger-full-access"}}}` + "\n"
	if got, err := rolloutConfinement(extend(t, "", turn("danger-full-access"), turn("read-only"), prompt(3*chunkSize), quoted)); !got.On || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
	// An earlier turn says nothing of this one.
	for _, text := range []string{"", quoted, turn("danger-full-access") + turn(""), turn("danger-full-access") + `{"type":"turn_context","payload":{"sandbox_policy":"new"}}` + "\n"} {
		if got, err := rolloutConfinement(extend(t, "", text)); err == nil {
			t.Errorf("%s: got %+v", text, got)
		}
	}
}

func TestSandboxIsSoughtOnlyInNewRows(t *testing.T) {
	const on = `{"attachment":{"type":"sandbox_instructions","content":"## Sandbox"}}` + "\n"
	const off = `{"attachment":{"type":"sandbox_instructions","content":""}}` + "\n"
	path, read := "", int64(0)
	for i, step := range []struct {
		rows string
		want bool
	}{{prompt(3 * chunkSize), false}, {on[:20], false}, {on[20:], true}, {off, false}} {
		var got bool
		path = extend(t, path, step.rows)
		if got, read = sandboxInTranscript(path, read); got != step.want {
			t.Errorf("step %d: got %t", i, got)
		}
	}
	if got, _ := sandboxInTranscript(extend(t, "", on), read); !got {
		t.Error("a transcript that was cut is not read from its start")
	}
}

func TestLastFailure(t *testing.T) {
	claude := func(name, more string) string {
		return `{"type":"assistant","isApiErrorMessage":true,"error":"` + name + `"` + more + `,"message":{"content":[{"text":"why"}]}}` + "\n"
	}
	codex := func(info string) string {
		return event(`"type":"task_complete","error":{"message":"why","codex_error_info":` + info + "}")
	}
	limits := func(primary, secondary int) string {
		return event(fmt.Sprintf(`"type":"token_count","rate_limits":{"primary":{"used_percent":%d,"resets_at":1000},"secondary":{"used_percent":%d,"resets_at":2000}}`, primary, secondary))
	}
	started, limited := event(`"type":"task_started"`), codex(`"usage_limit_exceeded"`)
	for _, test := range []struct {
		host  roles.Host
		text  string
		kind  roles.FailureKind
		reset int64
	}{
		{roles.Claude, claude("rate_limit", `,"quotaLimits":{"resetsAt":1000}`) + `{"type":"system"}` + "\n", roles.UsageLimit, 1000},
		{roles.Claude, claude("rate_limit", ""), roles.Overload, 0},
		{roles.Claude, claude("billing_error", ""), roles.Billing, 0},
		{roles.Claude, claude("invalid_request", ""), roles.BadRequest, 0},
		{roles.Claude, claude("server_error", "") + prompt(1), "", 0},
		{roles.Claude, claude("server_error", "") + reply("a", "text", 1), "", 0},
		{roles.Codex, limits(100, 40) + limited, roles.UsageLimit, 1000},
		{roles.Codex, limits(100, 100) + limited, roles.UsageLimit, 2000},
		{roles.Codex, limits(100, 0) + started + limited, roles.UsageLimit, 0},
		{roles.Codex, codex(`{"http_connection_failed":{"http_status_code":401}}`), roles.SignIn, 0},
		{roles.Codex, codex(`{"response_too_many_failed_attempts":{"http_status_code":429}}`), roles.Overload, 0},
		{roles.Codex, codex(`"context_window_exceeded"`), roles.BadRequest, 0},
		{roles.Codex, codex("null"), roles.UnknownFailure, 0},
		{roles.Codex, limited + started, "", 0},
		{roles.Codex, limited + event(`"type":"task_complete"`), "", 0},
	} {
		var want Failure
		if test.kind != "" {
			want = Failure{Kind: test.kind, Detail: "why"}
		}
		if test.reset > 0 {
			want.ResetAt = time.Unix(test.reset, 0)
		}
		if got, ok := Named(test.host).LastFailure(extend(t, "", test.text)); got != want || ok != (test.kind != "") {
			t.Errorf("%sgot %+v, %t", test.text, got, ok)
		}
	}
}

func Benchmark50MB(b *testing.B) {
	path := extend(b, "", turn("workspace-write"), strings.Repeat(prompt(5000)+tokens(1), 10_000))
	b.Run("End", func(b *testing.B) {
		for b.Loop() {
			Named(roles.Codex).TranscriptEnd(path)
		}
	})
	b.Run("Sandbox", func(b *testing.B) {
		for b.Loop() {
			_, _ = rolloutConfinement(path)
		}
	})
}
