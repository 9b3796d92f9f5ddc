// Package spell finds the word that a person probably meant.
package spell

import (
	"strings"

	"github.com/agext/levenshtein"
)

// Nearest returns the candidate closest to word, or "" if none is close.
func Nearest(word string, candidates []string) string {
	best, least := "", max(2, len(word)/3)+1
	for _, candidate := range candidates {
		limit := levenshtein.NewParams().MaxCost(least)
		if d := levenshtein.Distance(strings.ToLower(word), strings.ToLower(candidate), limit); d < least {
			best, least = candidate, d
		}
	}
	return best
}
