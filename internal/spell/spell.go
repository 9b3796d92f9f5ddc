// Package spell finds the word that a person probably meant.
package spell

import (
	"strings"

	"github.com/agext/levenshtein"
)

// longest is the longest word that is compared, for that takes quadratic time.
const longest = 100

// Nearest returns the candidate closest to word, or "" if none is close.
func Nearest(word string, candidates []string) string {
	if len(word) > longest {
		return ""
	}
	best, least := "", max(2, len(word)/3)+1
	for _, candidate := range candidates {
		if gap := len(candidate) - len(word); gap >= least || -gap >= least {
			continue
		}
		if d := levenshtein.Distance(strings.ToLower(word), strings.ToLower(candidate), nil); d < least {
			best, least = candidate, d
		}
	}
	return best
}
