package hosttest_test

import (
	"testing"
	"time"

	"epicloop/internal/host"
	"epicloop/internal/test/fakemodel"
	"epicloop/internal/test/hosttest"
	"epicloop/roles"
)

func TestRealTranscripts(t *testing.T) {
	each := host.Usage{Input: 100, Output: 20, CacheRead: 300, CacheWrite: 4}
	reset := time.Now().Add(time.Hour).Truncate(time.Second)
	hosttest.EachHost(t, func(t *testing.T, name roles.Host) {
		m := hosttest.New(t, func(r fakemodel.Request) fakemodel.Reply {
			switch {
			case r.Prompt == "work" && r.AfterTool():
				return fakemodel.Reply{Fault: fakemodel.UsageLimit, ResetAt: reset}
			case r.Prompt == "work":
				return fakemodel.Reply{Text: "looking", Shell: "ls", Usage: each}
			}
			return fakemodel.Reply{Text: "done", Usage: each}
		}, name)
		h := host.Named(name)
		m.Headless(name, "work")
		session := m.Model.Requests()[0].Session
		path := m.Transcript(name, session)
		if got, _, err := h.UsageSince(path, host.Cursor{}); got != each || err != nil {
			t.Errorf("first turn: %+v, %v", got, err)
		}
		if got, ok := h.LastFailure(path); !ok || got.Kind != roles.UsageLimit || !got.ResetAt.Equal(reset) || got.At.IsZero() {
			t.Errorf("failure: %+v", got)
		}

		cursor := h.TranscriptEnd(path)
		if name == roles.Claude {
			m.Headless(name, "talk", "--resume", session)
			before, _ := h.CallsSince(path, host.Cursor{})
			if after, err := h.CallsSince(path, cursor); !before || after || err != nil {
				t.Errorf("calls: %t before, %t after, %v", before, after, err)
			}
		} else {
			live := host.Session{ID: session, Transcript: path}
			before, _ := h.Confinement(live)
			m.Headless(name, "talk", "--sandbox=danger-full-access", "resume", session, "-")
			if after, err := h.Confinement(live); !before.On || after.On || err != nil {
				t.Errorf("sandbox: %+v, then %+v, %v", before, after, err)
			}
		}
		if got, _, err := h.UsageSince(path, cursor); got != each || err != nil {
			t.Errorf("resumed turn: %+v, %v", got, err)
		}
		if got, ok := h.LastFailure(path); ok {
			t.Errorf("a failure that the session has outlived: %+v", got)
		}
	})
}
