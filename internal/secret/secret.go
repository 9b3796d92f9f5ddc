// Package secret recognises keys, tokens and passwords in text, both to report
// those that a change adds and to keep them out of logs and prompts.
package secret

import (
	"slices"
	"strings"
)

// A Secret is a value that looks real, not made up for an example.
type Secret struct {
	Kind   string // such as "GitHub token"
	Value  string
	Issued bool // it has an issuer's prefix, which leaves little doubt
}

// A Detector finds the secrets in the lines of one file. It must be given them
// in order, since a private key spans several. The zero value is ready for use.
type Detector struct{ finder finder }

// Line returns the secrets in the file's next line.
func (d *Detector) Line(text string) (found []Secret) {
	d.finder.find(text, len(text), func(m match) {
		value := text[m.start:m.end]
		issued := m.match <= dotted && m.anchor != "eyJ"
		if m.kind != privateKey && fake(value) || !issued && !random(value) && !strongPassword(m, value) {
			return
		}
		if m.anchor == "eyJ" && strings.Count(value, ".") != 2 || m.anchor == "sk-" && !random(value[len(value)-24:]) {
			return
		}
		found = append(found, Secret{m.kind, value, issued})
	})
	return found
}

func strongPassword(m match, value string) bool {
	return m.kind == "password" && len(value) >= 10 && mixed(value) && value != strings.ToLower(value) && !mentions(value, "pass", "secret")
}

// fake reports whether a value was plainly made up.
func fake(value string) bool {
	return mentions(value, "example", "fake", "dummy", "sample", "test", "your", "placeholder",
		"changeme", "redacted", "xxxxx", "00000", "123456", "abcdef") && len(value) < 200 ||
		len(value) > 12 && strings.Count(value, value[len(value)-1:]) > len(value)/3
}

// mentions reports whether value holds one of the lower-case words, in any case.
func mentions(value string, words ...string) bool {
	value = strings.ToLower(value)
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(value, word) })
}
