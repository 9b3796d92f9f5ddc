package display

import (
	"strings"
	"testing"
	"time"
)

func TestTextAndFigures(t *testing.T) {
	noon := time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)
	for _, test := range [][2]string{
		{Clean("a\x1b[2J\u009b\u202e\u2066\xff\r\nb\rc\td"), "a\ufffd[2J\ufffd\ufffd\ufffd\ufffd\nb\nc\td"},
		{Line(" a\n\tb  "), "a b"},
		{Fit("비밀번호", 8), "비밀번호"},
		{Fit("비밀번호", 6), "비밀…"},
		{Fit("👨‍👩‍👧👨‍👩‍👧👨‍👩‍👧", 5), "👨‍👩‍👧👨‍👩‍👧…"},
		{Pad("비", 4), "비  "},
		{strings.Join(Wrap("one two three fourteen", 7), "|"), "one two|three|fourtee|n"},
		{strings.Join(Wrap("비밀번호", 5), "|"), "비밀|번호"},
		{Bar(0, 0, 4) + Bar(1, 100, 4) + Bar(99, 100, 4) + Bar(3, 3, 4), "░░░░█░░░███░████"},
		{Seconds(0.44) + Seconds(59.6) + Seconds(7500) + Seconds(200_000), "0.4s1m 0s2h 5m2d 7h"},
		{Time(noon.Add(time.Hour), noon) + ", " + Time(noon.Add(13*time.Hour), noon), "13:00, 3 Jan 01:00"},
		{Tokens(999) + Tokens(12_345) + Tokens(999_999), "99912.3k1.0M"},
		{USD(0) + USD(0.001) + USD(1.5), "$0.00<$0.01$1.50"},
	} {
		if test[0] != test[1] {
			t.Errorf("got %q, want %q", test[0], test[1])
		}
	}
}
