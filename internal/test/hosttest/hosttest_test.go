package hosttest_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"epicloop/internal/test/fakemodel"
	"epicloop/internal/test/hosttest"
	"epicloop/roles"
)

func TestMain(m *testing.M) { hosttest.Main(m) }

// answerOnce installs a hook that gives reply at the first event that matches pattern.
func answerOnce(m *hosttest.Machine, host roles.Host, event, pattern, reply string) {
	script := filepath.Join(m.Home, "hook")
	m.Write(script+".json", reply)
	m.Write(script, fmt.Sprintf("#!/bin/sh\ngrep -q '%s' && mkdir \"$0.ran\" && cat \"$0.json\"\nexit 0\n", pattern))
	hooks := fmt.Sprintf(`{"hooks":{%q:[{"hooks":[{"type":"command","command":%q}]}]}}`, event, script)
	if host == roles.Claude {
		m.Write(".claude/settings.local.json", hooks)
		return
	}
	m.Write(".codex/hooks.json", hooks)
	m.TrustHooks()
}

func trace(m *hosttest.Machine, kinds ...fakemodel.Kind) string {
	var lines []string
	for _, r := range m.Model.Requests(kinds...) {
		lines = append(lines, fmt.Sprintf("%.60q hook=%t calls=%d", r.Prompt, r.FromHook, r.Calls))
	}
	return strings.Join(lines, "\n")
}

func TestToolsAndContinuations(t *testing.T) {
	const block = `{"decision":"block","reason":"a <b> && c\nd"}`
	for name, test := range map[string]struct {
		host  roles.Host
		reply string
	}{
		"claude context": {roles.Claude, `{"hookSpecificOutput":{"hookEventName":"Stop","additionalContext":"a <b> && c\nd"}}`},
		"claude block":   {roles.Claude, block},
		"codex":          {roles.Codex, block},
	} {
		t.Run(name, func(t *testing.T) {
			m := hosttest.New(t, func(r fakemodel.Request) fakemodel.Reply {
				switch {
				case r.AfterTool():
					return fakemodel.Reply{Text: "done"}
				case r.FromHook:
					return fakemodel.Reply{Shell: "cat sub/a.txt; epicloop version"}
				}
				return fakemodel.Reply{Write: &fakemodel.File{Path: "sub/a.txt", Content: "one\ntwo\n"}}
			}, test.host)
			answerOnce(m, test.host, "Stop", ".", test.reply)
			exit := m.Headless(test.host, "go")
			want := `"go" hook=false calls=0
"go" hook=false calls=1
"a <b> && c\nd" hook=true calls=0
"a <b> && c\nd" hook=true calls=1`
			if got := trace(m); got != want || exit.Code != 0 {
				t.Fatalf("requests:\n%s\nwant:\n%s\n%s", got, want, exit)
			}
			if last := m.Model.Requests(fakemodel.Turn)[3]; !strings.Contains(last.Output, "one\ntwo\nepicloop ") || last.Session == "" {
				t.Errorf("session %q got the output %q", last.Session, last.Output)
			}
		})
	}
}

func TestSubagent(t *testing.T) {
	hosttest.EachHost(t, func(t *testing.T, host roles.Host) {
		heard := false
		m := hosttest.New(t, func(r fakemodel.Request) fakemodel.Reply {
			switch {
			case r.Kind == fakemodel.Subagent:
				heard = true
			case r.Prompt == "go" && r.Calls == 0:
				return fakemodel.Reply{Spawn: "look around"}
			case !heard: // Codex would not wait for it
				return fakemodel.Reply{Shell: "sleep 0.2"}
			}
			return fakemodel.Reply{Text: "done"}
		}, host)
		exit := m.Headless(host, "go")
		if got := trace(m, fakemodel.Subagent); got != `"look around" hook=false calls=0` {
			t.Errorf("requests:\n%s\n%s", trace(m), exit)
		}
	})
}

func TestCompaction(t *testing.T) {
	hosttest.EachHost(t, func(t *testing.T, host roles.Host) {
		requests := 0
		m := hosttest.New(t, func(fakemodel.Request) fakemodel.Reply {
			reply := fakemodel.Reply{Shell: "true", Usage: fakemodel.DefaultUsage}
			if requests++; requests == 3 {
				reply.Usage.Input = 990_000
			} else if requests > 3 {
				reply = fakemodel.Reply{Text: "done"}
			}
			return reply
		}, host)
		answerOnce(m, host, "SessionStart", `"compact"`, `{"hookSpecificOutput":{"hookEventName":"SessionStart","additionalContext":"again"}}`)
		exit := m.Headless(host, "go")
		if len(m.Model.Requests(fakemodel.Compaction)) != 1 || !strings.HasSuffix(trace(m), `"again" hook=true calls=0`) {
			t.Errorf("requests:\n%s\n%s", trace(m), exit)
		}
	})
}

func TestCodexSandboxConfinesWrites(t *testing.T) {
	const line = `touch inside "$HOME/outside" .git/inside`
	m := hosttest.New(t, func(r fakemodel.Request) fakemodel.Reply {
		if r.AfterTool() {
			return fakemodel.Reply{Text: "done"}
		}
		return fakemodel.Reply{Shell: line}
	}, roles.Codex)
	for _, run := range []func() hosttest.Exit{
		func() hosttest.Exit { return m.Headless(roles.Codex, "go") },
		func() hosttest.Exit { return m.Run("codex", "sandbox", "-P", ":workspace", "--", "sh", "-c", line) },
	} {
		exit := run()
		if !m.Exists("inside") || m.Exists(".git/inside") || m.Exists(filepath.Join(m.Home, "outside")) {
			t.Fatal(exit)
		}
		m.Must("rm", "inside")
	}
}

func TestTUI(t *testing.T) {
	hosttest.EachHost(t, func(t *testing.T, host roles.Host) {
		m := hosttest.New(t, func(r fakemodel.Request) fakemodel.Reply {
			return fakemodel.Reply{Text: "heard " + r.Prompt}
		}, host)
		answerOnce(m, host, "Stop", ".", `{"decision":"block","reason":"more"}`)
		screen := m.TUI(host)
		screen.Type("hello")
		screen.WaitFor("heard more")
		if got := trace(m, fakemodel.Turn); got != "\"hello\" hook=false calls=0\n\"more\" hook=true calls=0" {
			t.Errorf("requests:\n%s", got)
		}
	})
}
