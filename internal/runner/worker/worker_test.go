package worker

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"epicloop/internal/host"
	"epicloop/roles"
)

func TestMisbehavingHost(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the stand-in for the host is a shell script")
	}
	for name, test := range map[string]struct {
		script string
		want   host.Outcome
		detail string
	}{
		"exit 0 proves nothing":      {"echo oops >&2", host.Crashed, "oops"},
		"nor does exit 1":            {`printf '{"type":"result","subtype":"success"}'; exit 1`, host.Finished, ""},
		"complaints are no activity": {"while sleep 0.05; do echo stuck >&2; done", host.Idle, "silent"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			if err := os.WriteFile(filepath.Join(dir, "claude"), []byte("#!/bin/sh\n"+test.script), 0o755); err != nil {
				t.Fatal(err)
			}
			t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
			r := Request{Host: roles.Claude, Turn: host.Turn{Dir: dir}}
			if test.want == host.Idle {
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
