package scan

import "strings"

func digit(c byte) bool { return c-'0' < 10 }
func alnum(c byte) bool { return (c|0x20)-'a' < 26 || digit(c) }

// wordEnd returns where the letters, digits and underscores from text[i] end.
func wordEnd(text string, i int) int {
	for i < len(text) && (alnum(text[i]) || text[i] == '_') {
		i++
	}
	return i
}

func containsAny(s string, parts ...string) bool {
	for _, p := range parts {
		if strings.Contains(s, p) {
			return true
		}
	}
	return false
}
