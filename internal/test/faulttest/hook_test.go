//go:build unix

package faulttest

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"epicloop/internal/test/blackbox"
)

func TestHookFaults(t *testing.T) {
	lasts := map[string]time.Duration{}
	playEpics(t, func(p *project) { p.converse((&hookBreaker{p, lasts}).deliver) })
}

// The same invariants hold with no fault, so they are what a run comes to.
func TestHookWithNoFault(t *testing.T) {
	t.Parallel()
	p := newProject(t, 3)
	p.converse(p.send)
	p.verify()
}

// converse drives the epic to its end in a live session.
func (p *project) converse(deliver func(event) blackbox.Reply) {
	const start = "epicloop start " + slug
	next := p.typed(start)
	for range 600 {
		r := deliver(next)
		p.log("%s %.90q => killed: %v, prompt: %s %s, told: %.700q", next.name, next.text, r.Killed, r.Prompt.Role(), r.Prompt.Task(), r.Told)
		switch {
		case next.text == start && r.Prompt == "":
			next = p.typed(start)
		case r.Killed && next.name == "Stop" && p.rand.IntN(2) == 0: // the same Stop again
		case r.Killed:
			next = p.typed("continue")
		case r.Prompt != "" && next.name == "Stop":
			next = p.stop(p.answer(r.Prompt, p.Root))
		case r.Prompt != "":
			next = p.stop(fmt.Sprintf("OK (%d)", p.promptID))
		default:
			step := p.nextStep(r.Told)
			if step == "" {
				return
			}
			next = p.typed(cmp.Or(map[string]string{"start": start, "continue": step}[step], "epicloop "+step))
		}
	}
	p.Fatal("the epic does not end")
}

// A hookBreaker delivers a session's events, most of them with a fault.
type hookBreaker struct {
	*project
	// lasts holds how long each sort of call took when it last ran to its end.
	lasts map[string]time.Duration
}

func (b *hookBreaker) deliver(e event) blackbox.Reply {
	record, err := b.epic.Load()
	if err != nil {
		return b.send(e)
	}
	if record.State.Open && b.rand.IntN(12) == 0 {
		b.postNote()
	}
	_, verdict, _ := strings.Cut(e.text, "verdict: ")
	sort, roll := e.name+e.text[:2]+verdict[:min(len(verdict), 3)], b.rand.IntN(100)
	if verdict == "" && len(record.State.Jobs) == 0 && b.epic.Unfinished(record) == nil && b.rand.IntN(3) == 0 {
		roll = 99 // most faults are for the calls that change the repository
	}
	switch {
	case roll < 42:
		return b.kill(e, sort)
	case roll < 48 && e.name == "Stop":
		return b.twins(e, roll < 45)
	case roll < 48:
	case roll < 57 && b.smallDisk:
		b.fillDisk()
		defer b.freeDisk()
		return b.send(e)
	case roll < 63:
		return b.launch(e, b.sizeLimit()...).Reply()
	case roll < 74:
		b.damage()
	}
	began := time.Now()
	defer func() { b.lasts[sort] = time.Since(began) }()
	return b.send(e)
}

// kill strikes at any moment of the call.
func (b *hookBreaker) kill(e event, sort string) blackbox.Reply {
	lasts := max(b.lasts[sort], 10*time.Millisecond)
	delay := time.Duration(b.rand.Float64() * float64(lasts))
	h := b.launch(e)
	time.Sleep(delay)
	blackbox.Kill(h.Cmd)
	r := h.Reply()
	if b.lasts[sort] = delay; r.Killed { // otherwise it was over sooner than that
		b.lasts[sort] = lasts + lasts/4
		b.killed()
	}
	return r
}

// twins delivers a Stop twice. The host goes on with the last prompt it gets.
func (b *hookBreaker) twins(e event, atOnce bool) blackbox.Reply {
	first, second := b.launch(e), (*blackbox.Hook)(nil)
	if atOnce {
		b.count("Stop twice at once")
		second = b.launch(e)
	}
	r := first.Reply()
	if !atOnce {
		b.count("Stop twice in a row")
		second = b.launch(e)
	}
	twin := second.Reply()
	return blackbox.Reply{Prompt: cmp.Or(twin.Prompt, r.Prompt), Told: r.Told + twin.Told}
}
