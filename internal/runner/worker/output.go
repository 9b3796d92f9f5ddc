package worker

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"unicode"

	"epicloop/internal/host"
	"epicloop/internal/proc"
	"epicloop/internal/prose"
)

const (
	// maxLine bounds memory: a longer line is taken in pieces, which are not JSON.
	maxLine = 32 << 20
	// maxComplaints is how much of the end of standard error explains a crash.
	maxComplaints = 2000
)

// An output takes a host's two streams, line by line, to the log and the parser.
type output struct {
	stdout, stderr lineWriter
	alive          chan struct{}
	ended          chan struct{}

	mu         sync.Mutex
	log        io.Writer
	closers    []io.Closer // outermost first
	complaints *proc.Tail
}

func newOutput(r Request, parser host.Parser) (*output, error) {
	o := &output{log: io.Discard, complaints: proc.NewTail(maxComplaints), alive: make(chan struct{}, 1), ended: make(chan struct{}, 1)}
	if r.Log != "" {
		if err := os.MkdirAll(filepath.Dir(r.Log), 0o755); err != nil {
			return nil, err
		}
		file, err := os.OpenFile(r.Log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			return nil, err
		}
		o.log, o.closers = file, []io.Closer{file}
		if r.Redact != nil {
			redacted := r.Redact(file)
			o.log, o.closers = redacted, []io.Closer{redacted, file}
		}
	}
	o.stdout.take = func(line []byte) {
		o.record(line)
		offer(o.alive) // not for standard error, where a stuck host may repeat itself
		activity, concluded := parser.Line(line)
		if concluded {
			offer(o.ended)
		}
		if activity = printable(activity); activity != "" && r.OnActivity != nil {
			r.OnActivity(activity)
		}
	}
	o.stderr.take = func(line []byte) {
		o.record(line)
		_, _ = o.complaints.Write(line)
	}
	return o, nil
}

func (o *output) record(line []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	_, _ = o.log.Write(line) // a full disk should cost the log, not the turn
}

func (o *output) close() {
	o.stdout.flush()
	o.stderr.flush()
	for _, c := range o.closers {
		c.Close()
	}
}

func offer(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// printable returns the first line of text, without what a terminal would obey.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return ' '
	}, prose.FirstLine(text))
}

type lineWriter struct {
	take    func(line []byte)
	pending []byte
}

func (w *lineWriter) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		w.pending = append(w.pending, piece...)
		if piece[len(piece)-1] == '\n' || len(w.pending) >= maxLine {
			w.flush()
		}
	}
	return len(p), nil
}

func (w *lineWriter) flush() {
	if len(w.pending) > 0 {
		w.take(w.pending)
		w.pending = w.pending[:0]
	}
}
