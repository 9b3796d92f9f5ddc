package prose

import (
	"strings"
	"testing"
	"unicode"
)

func TestText(t *testing.T) {
	for i, c := range [][2]string{
		{Clean("a\r\nb\rc\x1b\t\xff\u202e", '?', unicode.Bidi_Control), "a\nb\nc?\t\ufffd?"},
		{Clean("a\x00\u202e", -1, nil), "a\u202e"},
		{FirstLine("\n a \nb"), "a"},
		{ClipEnd("가나다", 9), "가나다"},
		{ClipEnd("가나다", 8), "가…"},
		{ClipStart("가나다", 8), "…다"},
		{ClipMiddle("abcdefghijk", 8), "abcd…k"},
		{ClipWords("one two three", 12), "one two…"},
		{ClipWords("one two", 7), "one two"},
		{ClipWords("onetwothree", 6), "one…"},
		{ClipWords("one, two three", 10), "one…"},
		{ClipLines("one two three\nfour five", 18), "one two three"},
		{ClipLines("one\ntwo three four five", 18), "one\ntwo three f…"},
		{Few(strings.Fields("a b c d e")), "a, b, c, d, e"},
		{Few(strings.Fields("a b c d e f g")), "a, b, c, d, e and 2 more"},
		{Span("a"), "`a`"},
		{Span("`a``"), "``` `a`` ```"},
		{Fence("\na\n````\n"), "`````\na\n````\n`````"},
	} {
		if c[0] != c[1] {
			t.Errorf("row %d: got %q, want %q", i, c[0], c[1])
		}
	}
}
