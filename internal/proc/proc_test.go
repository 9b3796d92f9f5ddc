//go:build unix

package proc

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// TestMain also plays the programs that the tests start.
func TestMain(m *testing.M) {
	switch os.Args[len(os.Args)-1] {
	case "be-parent":
		cmd := Shell(`trap '' TERM; sleep 300 & echo ready; wait`)
		cmd.Stdout = os.Stdout
		if g, err := Start(cmd); err == nil {
			_ = g.Wait()
		}
	case "be-detacher":
		cmd := Shell(`read line && echo "$line" > survived`)
		cmd.Stdin = os.Stdin
		_ = Detach(cmd)
	case "be-escaper":
		cmd := Shell(`while echo; do sleep 0.05; done`)
		cmd.Stdout = os.Stdout
		_ = Detach(cmd)
	default:
		os.Exit(m.Run())
	}
}

func self(t *testing.T, role string) *exec.Cmd {
	path, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return exec.Command(path, role)
}

func start(t *testing.T, cmd *exec.Cmd) *Group {
	t.Helper()
	g, err := Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { g.Stop(0) })
	return g
}

// watchOutput starts cmd by launch and waits for it to print "ready". The
// result returns the rest of the output once no process holds it any more.
func watchOutput(t *testing.T, cmd *exec.Cmd, launch func()) (rest func() string) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.Close() })
	cmd.Stdout = w
	launch()
	w.Close()
	_ = r.SetReadDeadline(time.Now().Add(4 * time.Minute)) // before a sleep ends by itself
	if _, err := io.ReadFull(r, make([]byte, len("ready\n"))); err != nil {
		t.Fatal(err)
	}
	return func() string {
		data, err := io.ReadAll(r)
		if err != nil {
			t.Fatalf("a process is still alive: %v", err)
		}
		return string(data)
	}
}

func TestExitEndsTheGroup(t *testing.T) {
	var g *Group
	cmd := Shell(`sleep 300 & echo ready; exit 3`)
	rest := watchOutput(t, cmd, func() { g = start(t, cmd) })
	if exit, ok := errors.AsType[*exec.ExitError](g.Wait()); !ok || exit.ExitCode() != 3 {
		t.Errorf("got %v", g.Wait())
	}
	rest()
}

func TestStop(t *testing.T) {
	for _, c := range []struct {
		line, want string
		grace      time.Duration
	}{
		{`trap 'echo tidied; exit' TERM; sh -c 'echo ready; exec sleep 300' & wait`, "tidied\n", time.Minute},
		{`trap '' TERM; echo ready; sleep 300`, "", 100 * time.Millisecond},
	} {
		var g *Group
		cmd := Shell(c.line)
		rest := watchOutput(t, cmd, func() { g = start(t, cmd) })
		g.Stop(c.grace)
		if got := rest(); got != c.want {
			t.Errorf("%s: printed %q", c.line, got)
		}
	}
}

func TestGroupDiesWithItsParent(t *testing.T) {
	parent := self(t, "be-parent")
	rest := watchOutput(t, parent, func() { _ = parent.Start() })
	if err := parent.Process.Signal(syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	_ = parent.Wait()
	rest()
}

type slowWriter struct{ written int }

func (w *slowWriter) Write(p []byte) (int, error) {
	time.Sleep(2 * settle)
	w.written += len(p)
	return len(p), nil
}

func TestSlowWriterLosesNothing(t *testing.T) {
	cmd, out := Shell(`head -c 90000 /dev/zero`), new(slowWriter)
	cmd.Stdout = out
	if err := start(t, cmd).Wait(); err != nil || out.written != 90000 {
		t.Errorf("got %d bytes, %v", out.written, err)
	}
}

func TestHeldPipesDoNotHang(t *testing.T) {
	var out bytes.Buffer
	cmd := Shell(`exec 3<&0; sleep 300 <&3 & echo a; echo b >&2; echo c`)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(strings.Repeat("x", 1<<20)), &out, &out
	if err := start(t, cmd).Wait(); err != nil || out.String() != "a\nb\nc\n" {
		t.Errorf("got %q, %v", &out, err)
	}
	escaper := self(t, "be-escaper")
	escaper.Stdout = io.Discard
	if err := start(t, escaper).Wait(); err != nil {
		t.Error(err)
	}
}

func TestMissingProgram(t *testing.T) {
	cmd := exec.Command("no-such-program")
	cmd.Stdout = io.Discard
	if _, err := Start(cmd); !errors.Is(err, exec.ErrNotFound) {
		t.Errorf("got %v", err)
	}
}

func TestDetachOutlivesTheGroup(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	defer w.Close()
	cmd := self(t, "be-detacher")
	cmd.Dir, cmd.Stdin = t.TempDir(), r
	if err := start(t, cmd).Wait(); err != nil {
		t.Fatal(err)
	}
	_, _ = w.WriteString("yes\n")
	for range 3000 {
		if data, _ := os.ReadFile(filepath.Join(cmd.Dir, "survived")); string(data) == "yes\n" {
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
	t.Error("the detached child died")
}

func BenchmarkStart(b *testing.B) {
	for b.Loop() {
		g, err := Start(Shell(":"))
		if err != nil || g.Wait() != nil {
			b.Fatal(err)
		}
	}
}
