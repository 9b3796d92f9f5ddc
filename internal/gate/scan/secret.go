package scan

import (
	"strings"

	"epicloop/internal/secret"
)

// secrets reports what a file's added lines give away. An issuer's token blocks
// anywhere; keys and passwords among tests, examples and comments are only warnings.
func (s *scanner) secrets(f *file) {
	var detector secret.Detector
	for _, l := range f.new.lines {
		if !l.changed {
			if strings.Contains(l.text, "PRIVATE KEY") {
				detector.Line(l.text) // an old heading may stand over a new key
			}
			continue
		}
		for _, found := range detector.Line(l.text) {
			// The value is part of the ID, so a waiver does not cover the next secret.
			s.report(fault{rule: "secret", blocking: found.Issued || !f.illustrative() && (f.lang == nil || l.bare != ""), file: f.path(), line: l.n,
				text: "adds what looks like a secret", item: found.Kind, key: found.Value})
		}
	}
}
