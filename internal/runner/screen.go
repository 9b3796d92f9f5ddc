package runner

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"epicloop/internal/report/display"
)

// A Screen is a run's output. On a terminal it keeps a live line for each worker
// and a progress bar below what has been printed; in a pipe it prints plain lines.
type Screen struct {
	mu       sync.Mutex
	out      io.Writer
	terminal *os.File // nil in a pipe
	rows     []row
	progress string
	drawn    int // live lines now on the terminal
	closed   bool
}

type row struct {
	key, text string
	since     time.Time
	told      time.Time // when a pipe last got its countdown
}

// NewScreen returns a screen that writes to out. Close it when the run ends.
func NewScreen(out io.Writer) *Screen {
	s := &Screen{out: out}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		s.terminal = file
		go func() {
			for range time.Tick(time.Second) {
				if !s.update(func() {}) {
					return
				}
			}
		}()
	}
	return s
}

// update makes a change and redraws. It reports whether the screen is still open.
func (s *Screen) update(change func()) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.drawn > 0 {
		fmt.Fprintf(s.out, "\r\x1b[%dA\x1b[J", s.drawn)
		s.drawn = 0
	}
	change()
	if s.terminal == nil || s.closed {
		return !s.closed
	}
	width, height, err := term.GetSize(int(s.terminal.Fd()))
	if err != nil || width < 20 || height < 4 {
		width, height = 80, 24
	}
	var lines []string
	for _, r := range s.rows[:min(len(s.rows), height-3)] {
		lines = append(lines, display.Fit(fmt.Sprintf("%s · %s", time.Since(r.since).Round(time.Second), r.text), width-1))
	}
	if s.progress != "" {
		lines = append(lines, display.Fit(s.progress, width-1))
	}
	if s.drawn = len(lines); s.drawn > 0 {
		fmt.Fprintln(s.out, strings.Join(lines, "\n"))
	}
	return true
}

// Println prints text for good.
func (s *Screen) Println(text string) {
	s.update(func() { fmt.Fprintln(s.out, display.Clean(text)) })
}

// Begin starts a worker's live line, which a pipe gets as a plain line.
func (s *Screen) Begin(key, text string) {
	if s.terminal == nil {
		s.Println(time.Now().Format(time.TimeOnly) + " " + text)
	}
	s.Show(key, text)
}

// Show sets a live line, or removes it if text is empty.
func (s *Screen) Show(key, text string) {
	s.update(func() {
		if s.row(key).text = text; text == "" {
			s.rows = slices.DeleteFunc(s.rows, func(r row) bool { return r.key == key })
		}
	})
}

// Countdown is Show, but a pipe also gets the line every five minutes.
func (s *Screen) Countdown(key, text string) {
	s.update(func() {
		r := s.row(key)
		if r.text = text; s.terminal == nil && time.Since(r.told) > 5*time.Minute {
			r.told = time.Now()
			fmt.Fprintln(s.out, display.Line(text))
		}
	})
}

func (s *Screen) row(key string) *row {
	i := slices.IndexFunc(s.rows, func(r row) bool { return r.key == key })
	if i < 0 {
		i, s.rows = len(s.rows), append(s.rows, row{key: key, since: time.Now()})
	}
	return &s.rows[i]
}

// Progress sets the bar.
func (s *Screen) Progress(line string) { s.update(func() { s.progress = line }) }

// Close removes the live lines, and prints the bar for good.
func (s *Screen) Close() {
	s.update(func() {
		if !s.closed && s.progress != "" {
			fmt.Fprintln(s.out, s.progress)
		}
		s.closed = true
	})
}
