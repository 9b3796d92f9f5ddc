// Package display makes text and figures fit to show to a person.
package display

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/rivo/uniseg"

	"epicloop/internal/prose"
)

// Clean makes text harmless on a terminal. Control characters other than line
// feeds and tabs, marks that reorder text, and bytes that are not UTF-8 each
// become U+FFFD, so that the reader sees that something was there.
func Clean(text string) string {
	return prose.Clean(text, unicode.ReplacementChar, unicode.Bidi_Control)
}

// Line is Clean on one line, with single spaces.
func Line(text string) string {
	if prose.Plain(text) && !strings.Contains(text, "  ") {
		return strings.TrimSpace(text)
	}
	return strings.Join(strings.Fields(Clean(text)), " ")
}

// Width is the number of terminal columns that a clean line takes.
func Width(line string) int { return uniseg.StringWidth(line) }

// Fit is Line, cut with an ellipsis to at most width columns.
func Fit(text string, width int) string {
	line := Line(text)
	if len(line) <= width && prose.Plain(line) {
		return line
	}
	if _, rest := cut(line, width); rest == "" {
		return line
	}
	head, _ := cut(line, width-1)
	return head + "…"
}

// Pad fills a clean line with spaces up to width columns.
func Pad(line string, width int) string {
	return line + strings.Repeat(" ", max(width-Width(line), 0))
}

// cut splits a line after the last character that fits in width columns.
func cut(line string, width int) (head, rest string) {
	rest, state := line, -1
	for rest != "" {
		_, after, columns, next := uniseg.FirstGraphemeClusterInString(rest, state)
		if width -= columns; width < 0 {
			break
		}
		rest, state = after, next
	}
	return line[:len(line)-len(rest)], rest
}

// Wrap breaks one line into lines of at most width columns, at spaces where
// there are any.
func Wrap(line string, width int) []string {
	var lines []string
	for {
		head, rest := cut(line, max(width, 2))
		if rest == "" || head == "" {
			return append(lines, line)
		}
		if space := strings.LastIndexByte(strings.TrimRight(head, " "), ' '); rest[0] != ' ' && !strings.HasSuffix(head, " ") && space > 0 {
			head, rest = line[:space], line[space:]
		}
		lines = append(lines, strings.TrimRight(head, " "))
		if line = strings.TrimLeft(rest, " "); line == "" {
			return lines
		}
	}
}

// Bar draws done out of total in width columns. It is empty only if nothing is
// done, and full only if everything is.
func Bar(done, total, width int) string {
	filled := 0
	switch {
	case done <= 0 || total <= 0:
	case done >= total:
		filled = width
	default:
		filled = min(max(done*width/total, 1), width-1)
	}
	return strings.Repeat("█", filled) + strings.Repeat("░", width-filled)
}

// Seconds gives a length of time in its two largest units: "0.4s", "3m 20s", "2h 5m".
func Seconds(seconds float64) string {
	switch s := int64(max(seconds, 0) + 0.5); {
	case seconds < 9.95:
		return strconv.FormatFloat(max(seconds, 0), 'f', 1, 64) + "s"
	case s < 60:
		return fmt.Sprintf("%ds", s)
	case s < 3600:
		return fmt.Sprintf("%dm %ds", s/60, s%60)
	case s < 48*3600:
		return fmt.Sprintf("%dh %dm", s/3600, s/60%60)
	default:
		return fmt.Sprintf("%dd %dh", s/86400, s/3600%24)
	}
}

// Time gives a moment in the zone of now, with its date if that is another day.
func Time(t, now time.Time) string {
	if t = t.In(now.Location()); t.Format(time.DateOnly) == now.Format(time.DateOnly) {
		return t.Format("15:04")
	}
	return t.Format("2 Jan 15:04")
}

// Tokens gives a count in about three digits: "950", "12.3k", "4.1M".
func Tokens(n int64) string {
	switch {
	case n < 1000:
		return strconv.FormatInt(n, 10)
	case n < 999_950:
		return fmt.Sprintf("%.1fk", float64(n)/1e3)
	}
	return fmt.Sprintf("%.1fM", float64(n)/1e6)
}

// USD gives an amount of dollars, and never rounds a real cost down to nothing.
func USD(usd float64) string {
	if usd > 0 && usd < 0.005 {
		return "<$0.01"
	}
	return fmt.Sprintf("$%.2f", usd)
}
