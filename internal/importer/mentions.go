package importer

import (
	"iter"
	"strings"
)

// Lists of ids are read by hand. A regular expression for one is so large that
// it takes seconds for each megabyte.

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

// wordStarts yields text from each of its words on. A loop may move rest further.
func wordStarts(rest *string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for inside := false; *rest != ""; {
			text := *rest
			word := isDigit(text[0]) || isLetter(text[0])
			if *rest = text[1:]; word && !inside && !yield(text) {
				return
			}
			inside = word
		}
	}
}

// cutAny removes blanks and then the first of the prefixes that fits, in any letter case.
func cutAny(text string, prefixes ...string) (rest string, found bool) {
	text = strings.TrimLeft(text, " \t")
	for _, prefix := range prefixes {
		if len(text) >= len(prefix) && text[0]|0x20 == prefix[0]|0x20 && strings.EqualFold(text[:len(prefix)], prefix) {
			return text[len(prefix):], true
		}
	}
	return text, false
}

// An underscore after an id may end italics, so the second group is what makes it a longer word.
var idStart = pattern(`^((?:[A-Za-z]{1,4}-?)?\d+[A-Za-z]?(?:\.?\d+[A-Za-z]?)*)(_?[A-Za-z]|_\d)?`)

// idLength measures the id that starts text, such as T006a, US-1 or 3.11.2, or returns 0.
func idLength(text string) int {
	if m := idStart().FindStringSubmatch(head(text)); m != nil && m[2] == "" {
		return len(m[1])
	}
	return 0
}

// cutIDs reads the list that starts text: "T1, T2 and tasks 4-7". It writes a span as "4..7".
func cutIDs(text string) (ids []string, rest string) {
	rest = text
	for span := false; ; {
		text, _ = cutAny(text, "tasks", "task", "steps", "step")
		text = strings.TrimLeft(text, " #")
		n := idLength(text)
		if n == 0 {
			return ids, rest
		}
		if rest = text[n:]; span {
			ids[len(ids)-1] += spanMark + text[:n]
		} else {
			ids = append(ids, text[:n])
		}
		wasSpan := span
		if text, span = cutAny(rest, "-", "–", "~", "...", "..", "through", "to"); !span || wasSpan {
			span = false
			text, _ = cutAny(strings.TrimLeft(rest, " \t,&+/·‖、"), "and")
		}
	}
}

// mentionedDepends finds "depends on T12, T13" in prose. Only what looks like
// the task's own id counts, so "depends on S3" or "on 2 services" is just prose.
func mentionedDepends(text, own string) []string {
	if own == "" {
		return nil
	}
	stem := func(id string) string { return id[:max(0, strings.IndexAny(id, "0123456789"))] }
	var depends, ids []string
	for word := range wordStarts(&text) {
		list, ok := cutAny(word, "depends on", "depends", "blocked by", "deps")
		if !ok {
			continue
		}
		list = strings.TrimLeft(list, ":*_ ")
		_, called := cutAny(list, "task", "step")
		ids, text = cutIDs(list)
		for _, id := range ids {
			if called || (strings.EqualFold(stem(id), stem(own)) && (stem(id) != "" || strings.Contains(id, "."))) {
				depends = append(depends, id)
			}
		}
	}
	return depends
}

var ordering = pattern(`(?i)^(\))?\s*(?:(→|->)\s*(\()?|(depends? on)\s+|blocks?\s+|before\s+(?:[\pL ]+\()?)$`)

// statedOrder yields the lists of spec-kit ids that a line puts in order, as in "T8 blocks T9, T15",
// "T9 depends on T8", "(T7, T8) → T9 → T10" and "Tests (T4-T7) before code (T8-T14)".
func statedOrder(text string) iter.Seq2[[]string, []string] {
	return func(yield func(before, after []string) bool) {
		var left []string
		var afterLeft string
		for word := range wordStarts(&text) {
			if word[0]|0x20 != 't' || idLength(word) == 0 || !taskID().MatchString(word[:min(len(word), 3)]) {
				continue
			}
			var right []string
			right, text = cutIDs(word)
			before, after, m := left, right, []string(nil)
			if between := len(afterLeft) - len(word); left != nil && between < 60 {
				m = ordering().FindStringSubmatch(afterLeft[:between])
			}
			if left, afterLeft = right, text; m == nil {
				continue
			}
			// An arrow binds tighter than a comma.
			if m[2] != "" && m[1] == "" {
				before = before[len(before)-1:]
			}
			if m[2] != "" && m[3] == "" {
				after = after[:1]
			}
			if m[4] != "" {
				before, after = after, before
			}
			if !yield(before, after) {
				return
			}
		}
	}
}
