package roles

import (
	"cmp"
	"strings"
	"unicode"
)

// parseRemark reads "severity | place | text", and the nearby forms that models
// write. A finding of unknown severity is serious if the verdict is rework.
func parseRemark(item string, verdict Verdict) Remark {
	for _, label := range []string{"severity:", "place:", "text:"} {
		if strings.HasPrefix(strings.ToLower(item), "severity:") || strings.HasPrefix(item, "|") {
			if i := strings.Index(strings.ToLower(item), label); i >= 0 && len(item) == len(strings.ToLower(item)) {
				item = item[:i] + "|" + item[i+len(label):]
			}
		}
	}
	item = strings.TrimLeft(item, "|[*( ")
	end := strings.IndexFunc(item+" ", func(r rune) bool { return !unicode.IsLetter(r) })
	r := Remark{Severity: severity(strings.ToLower(item[:end])), Text: strings.TrimLeft(item[end:], "|]*):,-—– ")}
	// In "Info leak in the handler", the first word is no label.
	prose := strings.HasPrefix(item[end:], " "+r.Text) && !strings.ContainsAny(firstWord(r.Text), "./:") && item[:end] != strings.ToUpper(item[:end])
	if r.Severity == "" || prose {
		r = Remark{Severity: "low", Text: item}
		if verdict == Rework {
			r.Severity = "high"
		}
	}
	for _, separator := range []string{"|", ": ", " - ", " — ", ", "} {
		place, text, ok := strings.Cut(r.Text, separator)
		if place = strings.Trim(place, "` ,"); ok && (separator == "|" || !strings.Contains(place, " ")) {
			r.Place, r.Text = place, strings.Trim(text, "| ")
			break
		}
	}
	r.Text = cmp.Or(r.Text, item)
	return r
}

func severity(word string) string {
	switch word {
	case "critical", "blocker", "blocking":
		return "critical"
	case "high", "serious", "major", "error":
		return "high"
	case "medium", "moderate", "warning":
		return "medium"
	case "low", "minor", "nit", "info":
		return "low"
	}
	return ""
}
