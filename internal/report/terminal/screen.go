// Package terminal prints the views of an epic as text. Whatever it prints is
// cleaned first, so that no title or message can move the cursor.
package terminal

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"epicloop/internal/report/display"
	"epicloop/roles"
)

// A Screen gathers lines of a bounded width.
type Screen struct {
	// Complete, if set, makes the commands that the screen suggests work as printed.
	Complete func(string) string

	Width  int
	Height int // 0 unless the output is a terminal that can be redrawn
	Colour bool
	lines  []string
}

// For returns an empty screen that suits out: 80 plain columns unless it is a terminal.
func For(out io.Writer) *Screen {
	s := &Screen{Width: 80}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		if width, height, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
			s.Width, s.Height = min(max(width, 40), 120), height
		}
		s.Colour = os.Getenv("NO_COLOR") == ""
	}
	return s
}

// Flush writes the lines out and forgets them.
func (s *Screen) Flush(out io.Writer) error {
	if len(s.lines) == 0 {
		return nil
	}
	_, err := io.WriteString(out, strings.Join(s.lines, "\n")+"\n")
	s.lines = nil
	return err
}

// A style is the parameter of an SGR sequence.
type style string

const (
	plain  style = ""
	bold   style = "1"
	dim    style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	blue   style = "36"
)

// A span is text in one style.
type span struct {
	style style
	text  string
}

func stateStyle(word string) style {
	switch roles.RunStatus(word) {
	case roles.Success:
		return green
	case roles.Failure, roles.Partial, "stopped", "broken":
		return red
	case roles.Running:
		return blue
	case roles.Idle, "planning":
		return plain
	}
	return yellow
}

// row adds one line as it is given. It is the only way onto the screen.
func (s *Screen) row(spans ...span) {
	var line strings.Builder
	for _, part := range spans {
		text := strings.ReplaceAll(display.Clean(part.text), "\n", " ")
		if s.Colour && part.style != plain && text != "" {
			text = "\x1b[" + string(part.style) + "m" + text + "\x1b[0m"
		}
		line.WriteString(text)
	}
	s.lines = append(s.lines, strings.TrimRight(line.String(), " "))
}

func (s *Screen) complete(text string) string {
	if s.Complete == nil {
		return text
	}
	return s.Complete(text)
}

// gap adds a blank line, unless there is one or the screen is empty.
func (s *Screen) gap() {
	if n := len(s.lines); n > 0 && s.lines[n-1] != "" {
		s.row()
	}
}

func (s *Screen) heading(text string) {
	s.gap()
	s.row(span{bold, display.Fit(text, s.Width)})
}

// hang adds text after a lead, wrapped under its own start.
func (s *Screen) hang(lead span, text string) {
	indent := display.Width(lead.text)
	if indent > s.Width/2 {
		s.row(span{lead.style, display.Fit(lead.text, s.Width)})
		lead, indent = span{plain, "    "}, 4
	}
	for line := range strings.SplitSeq(display.Clean(text), "\n") {
		for _, part := range wrap(display.Line(line), s.Width-indent) {
			s.row(lead, span{plain, part})
			lead = span{plain, strings.Repeat(" ", indent)}
		}
	}
}

// wrap starts a new line for a command that would otherwise be cut in two.
func wrap(line string, width int) []string {
	var lines []string
	last := ""
	for i, piece := range strings.Split(line, " epicloop ") {
		if i > 0 {
			command := "epicloop " + piece[:strings.IndexAny(piece+",", ",.;")]
			if piece = "epicloop " + piece; display.Width(last+" "+command) <= width {
				piece = last + " " + piece
			} else {
				lines = append(lines, last)
			}
		}
		lines = append(lines, wrapAfterCommand(piece, width)...)
		lines, last = lines[:len(lines)-1], lines[len(lines)-1]
	}
	return append(lines, last)
}

// wrapAfterCommand never breaks the flags of a run at the start of a text, which can
// be longer than a line.
func wrapAfterCommand(text string, width int) []string {
	if !strings.HasPrefix(text, "epicloop run --") || display.Width(text) <= width {
		return display.Wrap(text, width)
	}
	for _, words := range []string{", or ", " goes on "} {
		if at := strings.LastIndex(text, words); at >= 0 && display.Width(text[:at]) >= width {
			at += strings.Index(words, " ")
			return append([]string{text[:at]}, display.Wrap(text[at+1:], width)...)
		} else if at >= 0 {
			return display.Wrap(text, width)
		}
	}
	return []string{text}
}

// field adds a labelled text, unless the text is empty.
func (s *Screen) field(label, text string) {
	if text != "" {
		s.hang(span{bold, display.Pad(label+" ", 8)}, text)
	}
}

// quote adds someone's words or a command's output, with its own line breaks.
func (s *Screen) quote(text string) {
	if text = strings.Trim(display.Clean(text), "\n"); strings.TrimSpace(text) == "" {
		return
	}
	for line := range strings.SplitSeq(strings.ReplaceAll(text, "\t", "    "), "\n") {
		for _, part := range display.Wrap(line, s.Width-6) {
			s.row(span{dim, "    │ "}, span{plain, part})
		}
	}
}

// some adds a heading and the first of the items, unless there are none.
func some[T any](s *Screen, heading string, items []T, most int, add func(T)) {
	if len(items) > 0 {
		s.heading(heading)
	}
	for i, item := range items {
		if i == most {
			s.row(span{dim, s.complete(fmt.Sprintf("  and %d more: epicloop status --all", len(items)-i))})
			return
		}
		add(item)
	}
}

func (s *Screen) bullet(text string) { s.hang(span{plain, "  - "}, text) }
