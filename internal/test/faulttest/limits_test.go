//go:build unix

package faulttest

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"epicloop/epicstate/tracker"
	"epicloop/internal/test/blackbox"
	"epicloop/roles"
)

// boundSite has a session bound to a plan of two tasks, whose check is check.sh.
func boundSite(t testing.TB, check string, checkMinutes float64) *site {
	s := newSite(t, t.TempDir(), map[string]string{
		trackerPath: fmt.Sprintf("---\nverify: . ./check.sh\nlimits: {check-minutes: %g}\n---\n- [ ] T1 · One\n- [ ] T2 · Two\n", checkMinutes),
		"check.sh":  check,
	})
	s.Epicloop("bind", "--session", "s1")
	return s
}

func (s *site) await(name string) {
	s.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(2 * time.Millisecond) {
		if _, err := os.Stat(s.Path(name)); err == nil {
			return
		} else if time.Now().After(deadline) {
			s.Fatal(err)
		}
	}
}

// notePeak has a check write down the memory of the hook that runs it, in KB:
// the most so far on Linux, and the present size elsewhere.
const notePeak = "{ sed -n 's/^VmHWM://p' /proc/$PPID/status || ps -o rss= -p $PPID; } >.git/peak.new; mv .git/peak.new .git/peak\n"

func (s *site) peakMB() float64 {
	s.Helper()
	kb, err := strconv.Atoi(strings.Trim(s.Read(".git/peak"), " \t\nkB"))
	s.Must(err)
	if kb > 50<<10 {
		s.Errorf("the hook took %d KB", kb)
	}
	return float64(kb) / 1024
}

// floods are checks that print some number of bytes.
func floods(size int) map[string]string {
	return map[string]string{
		"lines":    fmt.Sprintf("yes 'ok  example.com/pkg/name  0.012s' | head -c %d\n", size) + notePeak,
		"one line": fmt.Sprintf("head -c %d /dev/zero\n", size) + notePeak,
	}
}

// The benchmark holds a whole gigabyte to the same bound.
func TestFloodOfOutputCostsLittleMemory(t *testing.T) {
	t.Parallel()
	for name, check := range floods(100 << 20) {
		s := boundSite(t, check, 10)
		if r := s.send(s.stop("Bound.")); r.Prompt == "" {
			t.Fatalf("%s: %+v", name, r)
		}
		s.peakMB()
	}
}

func BenchmarkGigabyteOfOutput(b *testing.B) {
	for name, check := range floods(1 << 30) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				s := boundSite(b, check, 10)
				s.send(s.stop("Bound."))
				b.ReportMetric(s.peakMB(), "peak-MB")
			}
		})
	}
}

// endless ignores requests to stop, as do its children.
const endless = "trap '' TERM HUP INT PIPE\nsleep 600 &\nyes &\nsleep 0.2\n" + notePeak + "sleep 600\n"

func TestEndlessCheckIsEndedWithItsChildren(t *testing.T) {
	t.Run("at its time limit", func(t *testing.T) {
		t.Parallel()
		s := boundSite(t, endless, 0.03)
		r := s.send(s.stop("Bound."))
		s.Settle()
		if r.Prompt != "" || s.record().State.Gate.Whole.Checks[0].Result != roles.TimedOut {
			t.Errorf("got %+v", r)
		}
		s.peakMB()
	})
	t.Run("when the hook is killed", func(t *testing.T) {
		t.Parallel()
		s := boundSite(t, endless, 10)
		h := s.launch(s.stop("Bound."))
		s.await(".git/peak")
		if blackbox.Kill(h.Cmd); !h.Reply().Killed {
			t.Error("the hook had ended by itself")
		}
		s.Settle()
	})
}

// An excess is input past a stated limit. Prepare returns what submits it.
type excess struct {
	refusal string
	prepare func(s *site) func() string
}

func excesses() map[string]excess {
	plan := func(refusal string, src func() string) excess {
		return excess{refusal, func(s *site) func() string {
			s.write(trackerPath, src())
			return func() string {
				out, err := s.Command("epicloop", "lint").CombinedOutput()
				if err == nil {
					s.Error("lint passed")
				}
				return string(out)
			}
		}}
	}
	return map[string]excess{
		"tracker bytes": plan("16 MB", func() string { return strings.Repeat("a line of prose\n", tracker.MaxBytes/16+1) }),
		"tracker tasks": plan("20000", func() string { return strings.Repeat("- [ ] A task\n", 20_001) }),
		"tracker depth": plan("32", func() string { return "- [ ] A task\n\n" + strings.Repeat("- ", 100_000) + "deep\n" }),
		"event bytes": {"32 MB", func(s *site) func() string {
			e := s.stop(strings.Repeat("x", 32<<20))
			return func() string { return s.send(e).Told }
		}},
	}
}

func TestExcessIsRefused(t *testing.T) {
	for name, c := range excesses() {
		if said := c.prepare(boundSite(t, "", 1))(); !strings.Contains(said, c.refusal) {
			t.Errorf("%s: %.300q", name, said)
		}
	}
}

func BenchmarkRefusal(b *testing.B) {
	for name, c := range excesses() {
		b.Run(name, func(b *testing.B) {
			submit := c.prepare(boundSite(b, "", 1))
			before := childrensTime()
			for b.Loop() {
				submit()
			}
			b.ReportMetric(float64((childrensTime()-before).Milliseconds())/float64(b.N), "cpu-ms/op")
		})
	}
}

// childrensTime is the processor time of the processes that have ended, which
// leaves out the time taken to make their input.
func childrensTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
