package scan

import (
	"slices"
	"strings"
)

// syntax is as much of a language as it takes to tell code from comments and strings.
type syntax struct {
	comment   string
	hash      bool     // # starts a comment too, unless it starts an attribute
	block     bool     // /* */
	quotes    string   // of strings that end on their line
	long      []string // of strings that may span lines
	rawLong   bool     // a backslash in a long string escapes nothing
	regexps   bool     // /.../ literals
	lifetimes bool     // Rust: ' may stand alone, and r#"..."# is a string
	heredoc   *pattern // captures the word that ends it
}

// lex fills in each line's code, bare and indent.
func (s *syntax) lex(lines []line) {
	x := lexer{syntax: s}
	for i := range lines {
		l := &lines[i]
		if i > 0 && l.n != lines[i-1].n+1 {
			x = lexer{syntax: s} // nothing is known of the lines between two hunks
		}
		inside := x.until != "" || x.word != ""
		code, bare := x.line(l.text)
		l.bare = strings.TrimSpace(bare)
		from := strings.Index(bare, l.bare)
		l.code, l.indent = code[from:from+len(l.bare)], from
		if inside {
			l.indent = continued
		}
		if s.hash && strings.Contains(l.text, "* @test") { // PHPUnit reads this comment
			l.code, l.bare, l.indent = "@test", "@test", strings.IndexAny(l.text, "/*")
		}
	}
}

// continued is the indent of a line that starts inside a string or a comment.
const continued = 1 << 20

type lexer struct {
	*syntax
	until string // what ends the open string or comment
	raw   bool
	word  string // what ends the open heredoc
}

// line returns text with its comments blanked (bare), and with the insides of
// its strings blanked too (code).
func (x *lexer) line(text string) (code, bare string) {
	if x.word != "" {
		comment := x.word == "=end"
		if strings.HasPrefix(strings.TrimSpace(text), x.word) {
			x.word = ""
		}
		if comment {
			return "", ""
		}
		return strings.Repeat(" ", len(text)), text
	}
	c, b := []byte(text), []byte(text)
	for i := 0; i < len(text); {
		rest := text[i:]
		switch {
		case x.until == "*/":
			n := len(rest)
			if end := strings.Index(rest, "*/"); end >= 0 {
				n, x.until = end+2, ""
			}
			blank(c[i : i+n])
			blank(b[i : i+n])
			i += n
		case x.until != "" && strings.HasPrefix(rest, x.until):
			i += len(x.until)
			x.until = ""
		case x.until != "":
			n := 1
			if rest[0] == '\\' && !x.raw {
				n = min(2, len(rest))
			}
			blank(c[i : i+n])
			i += n
		case alnum(rest[0]) && rest[0] != 'r' || rest[0] <= ' ':
			i++
		case strings.HasPrefix(rest, x.comment) || x.hash && rest[0] == '#' && !strings.HasPrefix(rest, "#["):
			c, b, i = c[:i], b[:i], len(text)
		case x.block && strings.HasPrefix(rest, "/*"):
			x.until = "*/"
			blank(c[i : i+2])
			blank(b[i : i+2])
			i += 2
		default:
			i += x.open(text[:i], rest)
		}
	}
	if len(x.until) == 1 && !slices.Contains(x.long, x.until) {
		x.until = ""
	}
	code, bare = string(c), string(b)
	if containsAny(code, "<<", "=begin") {
		x.word = strings.Replace(x.heredoc.capture(bare, bare), "=begin", "=end", 1)
	}
	return code, bare
}

// open starts the string that rest begins with, if any, and returns how many bytes to pass.
func (x *lexer) open(before, rest string) int {
	x.raw = false
	for _, quote := range x.long {
		if strings.HasPrefix(rest, quote) {
			x.until, x.raw = quote, x.rawLong
			return len(quote)
		}
	}
	switch c := rest[0]; {
	case strings.IndexByte(x.quotes, c) >= 0:
		x.until = rest[:1]
	case x.regexps && c == '/':
		if t := strings.TrimRight(before, " \t"); t == "" || strings.IndexByte("(,=:[!&|?~", t[len(t)-1]) >= 0 {
			x.until = "/"
		}
	case x.lifetimes && c == '\'' && len(rest) > 2 && (rest[1] == '\\' || rest[2] == '\''):
		x.until = "'"
	case x.lifetimes && c == 'r':
		if after := strings.TrimLeft(rest[1:], "#"); strings.HasPrefix(after, `"`) {
			n := len(rest) - len(after)
			x.until, x.raw = `"`+rest[1:n], true
			return n + 1
		}
	}
	return 1
}

func blank(b []byte) {
	for i := range b {
		b[i] = ' '
	}
}

// words calls yield with each run of letters, digits and underscores in s.
func words(s string, yield func(word string, at int)) {
	for i := 0; i < len(s); i++ {
		if end := wordEnd(s, i); end > i {
			yield(s[i:end], i)
			i = end
		}
	}
}

// squeeze removes what a formatter may change, so that lines can be compared.
func squeeze(s string) string {
	return strings.Map(func(r rune) rune {
		if r <= ' ' || strings.ContainsRune("\"'`;,", r) {
			return -1
		}
		return r
	}, s)
}
