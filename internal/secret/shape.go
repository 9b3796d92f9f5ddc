package secret

import (
	"strings"
	"sync"
)

// A shape is one way to recognise a secret: a fixed text, then what match
// accepts. There are no regexps here, since every log goes through this code.
type shape struct {
	anchor string // three bytes or more
	kind   string
	min    int // for a token: how many characters follow the anchor, at least
	match  matcher
}

type matcher int

const (
	token      matcher = iota // letters and digits after an issuer's prefix
	dashed                    // the same with - and _
	dotted                    // the same with . too
	named                     // a value given to a telling name, in any case
	bearer                    // an Authorization header's value
	urlUser                   // scheme://user:password@host
	keyHeading                // the first line of a PEM block
)

const privateKey = "private key"

var shapes = [...]shape{
	{"AKIA", "AWS access key", 16, token}, {"ASIA", "AWS access key", 16, token},
	{"ghp_", "GitHub token", 30, token}, {"gho_", "GitHub token", 30, token}, {"ghu_", "GitHub token", 30, token},
	{"ghs_", "GitHub token", 30, token}, {"ghr_", "GitHub token", 30, token}, {"github_pat_", "GitHub token", 30, dashed},
	{"glpat-", "GitLab token", 20, dotted},
	{"sk-", "API key", 24, dashed},
	{"sk_live_", "Stripe key", 16, token}, {"rk_live_", "Stripe key", 16, token},
	{"xoxb-", "Slack token", 20, dashed}, {"xoxp-", "Slack token", 20, dashed}, {"xapp-", "Slack token", 20, dashed},
	{"AIza", "Google API key", 35, dashed},
	{"npm_", "npm token", 36, token}, {"pypi-AgE", "PyPI token", 50, dashed}, {"hf_", "Hugging Face token", 34, token},
	{"SG.", "SendGrid key", 60, dotted},
	{"eyJ", "signed token", 60, dotted},
	{"password", "password", 0, named}, {"passwd", "password", 0, named}, {"secret", "secret", 0, named},
	{"token", "token", 0, named}, {"apikey", "API key", 0, named}, {"api_key", "API key", 0, named},
	{"api-key", "API key", 0, named}, {"access_key", "access key", 0, named},
	{"bearer ", "token", 0, bearer}, {"basic ", "password", 0, bearer},
	{"://", "password", 0, urlUser},
	{"BEGIN ", privateKey, 0, keyHeading},
}

// trigram hashes the last three bytes of w, whatever their case.
func trigram(w uint32) uint32 { return (w<<8 | 0x20202000) * 0x9e3779b1 >> 20 }

// anchors gives, for a trigram, one bit for each shape that may start with it.
var anchors = sync.OnceValue(func() *[1 << 12]uint64 {
	var table [1 << 12]uint64
	for i, s := range shapes {
		table[trigram(uint32(s.anchor[0])<<16|uint32(s.anchor[1])<<8|uint32(s.anchor[2]))] |= 1 << i
	}
	return &table
})

// at returns the bounds of the secret whose anchor starts at text[i], or 0, 0.
func (s *shape) at(text string, i int) (start, end int) {
	start = i + len(s.anchor)
	if start > len(text) {
		return 0, 0
	}
	if got := text[i:start]; got != s.anchor && (s.match != named && s.match != bearer || !strings.EqualFold(got, s.anchor)) {
		return 0, 0
	}
	switch s.match {
	case named:
		return namedValue(text, start)
	case bearer:
		end = span(text, start, maxValue, "-_.+/=~")
		if end-start >= 16 && mixed(text[start:end]) {
			return start, end
		}
	case urlUser:
		if user := span(text, start, 128, "-_.%+"); strings.HasPrefix(text[user:], ":") {
			end = span(text, user+1, 256, "-_.%+=!*~^&$#")
			if end > user+3 && text[user+1] != '$' && text[user+1] != '%' && strings.HasPrefix(text[end:], "@") {
				return user + 1, end
			}
		}
	case keyHeading:
		end = span(text, start, 40, " ")
		if strings.Contains(text[start:end], "PRIVATE KEY") && strings.HasPrefix(text[end:], "-----") {
			return end, end
		}
	default:
		if i > 0 && alnum(text[i-1]) && (i < 2 || text[i-2] != '\\') && !colourBefore(text, i) {
			return 0, 0
		}
		// A short prefix also starts ordinary names, such as sk-folding-cube.
		if len(s.anchor) == 3 && !strings.ContainsAny(text[start:min(len(text), start+s.min)], "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") {
			return 0, 0
		}
		end = span(text, start, maxValue, [...]string{token: "", dashed: "-_", dotted: "-_."}[s.match])
		if end-start >= s.min {
			return i, end
		}
	}
	return 0, 0
}

// colourBefore reports whether a terminal's colour code ends just before text[i].
func colourBefore(text string, i int) bool {
	return text[i-1] == 'm' && strings.HasSuffix(strings.TrimRight(text[max(0, i-24):i-1], "0123456789;"), "\x1b[")
}

// maxValue is the length of the longest secret that is redacted whole.
const maxValue = 4096

// namedValue reads the rest of `password_2": "value"` from text[i].
func namedValue(text string, i int) (start, end int) {
	skip := func(set string) int {
		from := i
		for i < len(text) && i < from+24 && strings.IndexByte(set, text[i]) >= 0 {
			i++
		}
		return i - from
	}
	tail := span(text, i, 24, "_")
	if t := strings.ToLower(text[i:tail]); t != "" && !strings.HasSuffix(t, "key") && !strings.HasSuffix(t, "base") && !digit(t[len(t)-1]) {
		return 0, 0 // tokenizer, password_field
	}
	i = tail
	skip(`\"'] `)
	if skip(":=>") == 0 {
		return 0, 0
	}
	skip(" \t")
	quoted := skip("\\\"'`") > 0
	extra := "-_+/!@#%^*~"
	if quoted {
		extra += ".$&?"
	}
	end = span(text, i, maxValue, extra)
	for end < len(text) && text[end] == '=' {
		end++
	}
	value := text[i:end]
	if len(value) < 8 || !mixed(value) || strings.IndexByte("$*/.", value[0]) >= 0 && len(value) < 40 {
		return 0, 0
	}
	// Unquoted, it may be code: a call, a field, or a name such as sha256Sum.
	if !quoted && (end < len(text) && strings.IndexByte("(.[{<:", text[end]) >= 0 || text[i-1] == ' ' && text[i-2] != ':' && !random(value)) {
		return 0, 0
	}
	return i, end
}

// span returns where the letters, digits and extra bytes from text[i] end.
func span(text string, i, limit int, extra string) int {
	for stop := min(len(text), i+limit); i < stop && (alnum(text[i]) || strings.IndexByte(extra, text[i]) >= 0); {
		i++
	}
	return i
}

func digit(c byte) bool { return c-'0' < 10 }
func alnum(c byte) bool { return (c|0x20)-'a' < 26 || digit(c) }

func mixed(s string) bool {
	return strings.ContainsAny(s, "0123456789") && strings.Trim(s, "0123456789-_.") != ""
}

// random reports whether s looks generated: long, varied, and often changing
// between digits, capitals and small letters, as words do not.
func random(s string) bool {
	var seen [256]bool
	distinct, changes := 0, 0
	for i := range len(s) {
		if !seen[s[i]] {
			seen[s[i]] = true
			distinct++
		}
		if i > 0 && alnum(s[i]) && alnum(s[i-1]) && s[i]>>5 != s[i-1]>>5 {
			changes++
		}
	}
	return len(s) >= 16 && distinct >= 10 && changes*10 >= len(s)*3
}
