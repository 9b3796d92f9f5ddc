package terminal

import (
	"io"
	"strings"

	"epicloop/internal/report"
)

// Dashboard adds the status and the latest entries, as much of each as the
// terminal has room for.
func (s *Screen) Dashboard(v *report.View, entries []report.Entry) {
	if s.Status(v, Normal); s.Height > 0 && len(s.lines)+8 > s.Height {
		s.lines = nil
		s.Status(v, Brief)
	}
	room := 10
	if s.Height > 0 {
		room = max(s.Height-len(s.lines)-3, 3)
	}
	if len(entries) > 0 {
		s.heading("Recent")
	}
	for _, e := range entries[max(len(entries)-room, 0):] {
		s.Event(e)
	}
}

// Enter switches a terminal to its alternate screen, and returns the way back.
func Enter(out io.Writer) (leave func()) {
	_, _ = io.WriteString(out, "\x1b[?1049h\x1b[?25l")
	return func() { _, _ = io.WriteString(out, "\x1b[?25h\x1b[?1049l") }
}

// Redraw is Flush over what the terminal shows, without scrolling or flicker.
func (s *Screen) Redraw(out io.Writer) error {
	lines := s.lines[:min(len(s.lines), s.Height)]
	s.lines = nil
	// Each line is erased first: an erase after a full one would take its last column.
	_, err := io.WriteString(out, "\x1b[H\x1b[K"+strings.Join(lines, "\n\x1b[K")+"\x1b[J")
	return err
}
