package roles

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Verdict is a role's judgement of the work under review.
type Verdict string

// The verdicts.
const (
	Accept Verdict = "accept"
	Rework Verdict = "rework"
	Fail   Verdict = "fail"
	Ask    Verdict = "ask"
)

// Control is the block with which every role but the engineer ends its turn.
type Control struct {
	Turn      int
	Verdict   Verdict
	Summary   string
	Next      string
	Question  string
	Decisions []string
	Risks     []string
	Hints     []string
	Files     []string
	Waivers   []Waiver
	Remarks   []Remark
	// Brief is the text after the block, byte for byte.
	Brief string
}

// ParseControl finds the control block in a message. The block is lines, not
// YAML: a value is the rest of its line, and a list is "- " lines under its key.
//
// Of several blocks, the first that has the highest turn counts: an earlier
// turn's may be quoted before it, and the brief after it may quote anything.
func ParseControl(message string) (c Control, found bool) {
	for rest := message; rest != ""; {
		var line string
		line, rest, _ = strings.Cut(rest, "\n")
		if !opensBlock(line) {
			continue
		}
		block := parseBlock(rest)
		if rest = block.Brief; !found || block.Turn > c.Turn {
			c, found = block, true
		}
	}
	return c, found
}

func opensBlock(line string) bool {
	info, ok := fence(line)
	return ok && strings.EqualFold(info, "epicloop")
}

// fence reports whether a line is a code fence, and returns its info string.
func fence(line string) (info string, ok bool) {
	line = strings.TrimSpace(line)
	ok = strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~")
	return strings.TrimSpace(strings.TrimLeft(line, "`~")), ok
}

func controlKeys() []string {
	return []string{"turn", "verdict", "summary", "next", "question", "decisions", "risks", "hints", "waive", "files", "findings"}
}

// parseBlock reads from just after the opening fence. Without a closing fence,
// the block ends at the first line that cannot belong to it.
func parseBlock(text string) Control {
	closed := hasClosingFence(text)
	values := map[string][]string{}
	key, blank := "", false
	for text != "" {
		raw, rest, _ := strings.Cut(text, "\n")
		line := strings.TrimSpace(raw)
		name, value, isKey := strings.Cut(line, ":")
		name = strings.ToLower(strings.Trim(name, " \t*"))
		indented := raw != strings.TrimLeft(raw, " \t")
		item, isItem := listItem(line)
		if _, isFence := fence(line); isFence && closed {
			text = rest
			break
		}
		switch list := values[key]; {
		case line == "":
		case isKey && !isItem && slices.Contains(controlKeys(), name) && (closed || values[name] == nil):
			key = name
			values[key] = append([]string{}, values[key]...)
			if value = unquote(value); value != "" {
				values[key] = append(values[key], value)
			}
		case isItem && (closed || !blank && strings.HasSuffix(key, "s") || !blank && key == "waive"):
			values[key] = append(list, unquote(item))
		case indented && len(list) > 0 && (closed || !blank):
			list[len(list)-1] += "\n" + line // a wrapped line
		case closed:
			key = "" // a key that the program does not know
		default:
			return newControl(values, text)
		}
		text, blank = rest, line == ""
	}
	return newControl(values, text)
}

// hasClosingFence tells the block's own closing fence from one in the brief,
// which would come after a line of prose.
func hasClosingFence(text string) bool {
	for raw := range strings.Lines(text) {
		line := strings.TrimSpace(raw)
		if info, ok := fence(line); ok {
			return info == ""
		}
		name, _, isKey := strings.Cut(line, ":")
		_, isItem := listItem(line)
		indented := raw[0] == ' ' || raw[0] == '\t'
		oneWord := isKey && !strings.Contains(strings.TrimSpace(name), " ")
		if line != "" && !oneWord && !isItem && !indented && line[0] != '#' {
			return false
		}
	}
	return false
}

func listItem(line string) (string, bool) {
	if line == "-" {
		return "", true
	}
	if item, ok := strings.CutPrefix(line, "- "); ok {
		return item, true
	}
	return strings.CutPrefix(line, "* ")
}

// unquote trims a value, and drops one pair of quotes that encloses all of it.
func unquote(value string) string {
	value = strings.TrimSpace(value)
	for _, q := range []string{`"`, `'`} {
		if len(value) >= 2 && strings.HasPrefix(value, q) && strings.HasSuffix(value, q) &&
			!strings.Contains(value[1:len(value)-1], q+" ") {
			return value[1 : len(value)-1]
		}
	}
	return value
}

func newControl(values map[string][]string, brief string) Control {
	// list drops the ways in which models write "nothing".
	list := func(key string) []string {
		var items []string
		for _, item := range values[key] {
			if !slices.Contains([]string{"", "[]", "-", "none", "none.", "n/a", "null"}, strings.ToLower(item)) {
				items = append(items, oneLine(item))
			}
		}
		return items
	}
	text := func(key string) string { return strings.Join(list(key), " ") }
	c := Control{
		Verdict: verdict(text("verdict")), Summary: text("summary"), Next: firstWord(text("next")), Question: text("question"),
		Decisions: list("decisions"), Risks: list("risks"), Hints: list("hints"), Brief: brief,
	}
	c.Turn, _ = strconv.Atoi(firstWord(text("turn")))
	for _, file := range list("files") {
		c.Files = append(c.Files, strings.Trim(file, "`"))
	}
	for _, item := range list("waive") {
		if id, reason, _ := strings.Cut(item, ":"); strings.TrimSpace(reason) != "" {
			c.Waivers = append(c.Waivers, Waiver{ID: firstWord(id), Reason: unquote(reason)})
		}
	}
	for _, item := range list("findings") {
		c.Remarks = append(c.Remarks, parseRemark(item, c.Verdict))
	}
	return c
}

// oneLine joins wrapped lines, and drops the control characters that a commit
// message or a terminal would act on.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

// verdict reads a verdict. The form's own "accept | rework", left unfilled, is none.
func verdict(value string) Verdict {
	if strings.ContainsAny(value, "|/") || strings.Contains(value, " or ") {
		return ""
	}
	return Verdict(strings.ToLower(firstWord(value)))
}

func firstWord(value string) string {
	word, _, _ := strings.Cut(strings.TrimSpace(value), " ")
	return strings.Trim(word, "`*\"'.,:;[]()")
}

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
	if r.Severity == "" {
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
