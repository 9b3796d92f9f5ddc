package hosttest_test

import (
	"testing"
	"time"

	"epicloop/hook/transcript"
	"epicloop/internal/test/fakemodel"
	"epicloop/internal/test/hosttest"
	"epicloop/roles"
)

func TestRealTranscripts(t *testing.T) {
	each := transcript.Usage{Input: 100, Output: 20, CacheRead: 300, CacheWrite: 4}
	reset := time.Now().Add(time.Hour).Truncate(time.Second)
	hosttest.EachHost(t, func(t *testing.T, host roles.Host) {
		m := hosttest.New(t, func(r fakemodel.Request) fakemodel.Reply {
			switch {
			case r.Prompt == "work" && r.AfterTool():
				return fakemodel.Reply{Fault: fakemodel.UsageLimit, ResetAt: reset}
			case r.Prompt == "work":
				return fakemodel.Reply{Text: "looking", Shell: "ls", Usage: each}
			}
			return fakemodel.Reply{Text: "done", Usage: each}
		}, host)
		m.Headless(host, "work")
		session := m.Model.Requests()[0].Session
		path := m.Transcript(host, session)
		if got, _, err := transcript.Read(host, path, transcript.Cursor{}); got != each || err != nil {
			t.Errorf("first turn: %+v, %v", got, err)
		}
		if got, ok := transcript.LastFailure(host, path); !ok || got.Kind != transcript.UsageLimit || !got.ResetAt.Equal(reset) || got.At.IsZero() {
			t.Errorf("failure: %+v", got)
		}

		cursor := transcript.End(host, path)
		if host == roles.Claude {
			m.Headless(host, "talk", "--resume", session)
			before, _ := transcript.CallsSince(path, transcript.Cursor{})
			if after, err := transcript.CallsSince(path, cursor); !before || after || err != nil {
				t.Errorf("calls: %t before, %t after, %v", before, after, err)
			}
		} else {
			before, _ := transcript.Sandbox(path)
			m.Headless(host, "talk", "--sandbox=danger-full-access", "resume", session, "-")
			if after, err := transcript.Sandbox(path); before != transcript.WorkspaceWrite || after != transcript.FullAccess {
				t.Errorf("sandbox: %q, then %q, %v", before, after, err)
			}
		}
		if got, _, err := transcript.Read(host, path, cursor); got != each || err != nil {
			t.Errorf("resumed turn: %+v, %v", got, err)
		}
		if got, ok := transcript.LastFailure(host, path); ok {
			t.Errorf("a failure that the session has outlived: %+v", got)
		}
	})
}
