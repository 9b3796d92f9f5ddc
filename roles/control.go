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
	Leave     []string // paths that are the person's
	Take      []string // paths that are the task's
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
func ParseControl(message string) (c Control, found bool) { return ControlFor(message, 0) }

// ControlFor is ParseControl for one who knows the turn: its first block wins,
// even if the brief quotes a higher one.
func ControlFor(message string, turn int) (c Control, found bool) {
	for rest := message; rest != ""; {
		var line string
		line, rest, _ = strings.Cut(rest, "\n")
		if !opensBlock(line) {
			continue
		}
		block := parseBlock(rest)
		if turn > 0 && block.Turn == turn {
			return block, true
		}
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

func isListKey(key string) bool {
	return slices.Contains([]string{"decisions", "risks", "hints", "waive", "files", "findings", "leave", "take"}, key)
}

// keyLine splits "key: value", if the program knows the key.
func keyLine(line string) (key, value string, ok bool) {
	name, value, ok := strings.Cut(line, ":")
	if strings.HasPrefix(name, "**") && !strings.HasSuffix(name, "**") {
		value = strings.TrimPrefix(value, "**")
	}
	key = strings.ToLower(strings.Trim(name, " \t*"))
	return key, strings.TrimSpace(value), ok && (isListKey(key) || slices.Contains([]string{"turn", "verdict", "summary", "next", "question"}, key))
}

// items are a block's values by key. Each is the lines that it was wrapped to.
type items map[string][][]string

// parseBlock reads from just after the opening fence. Without a closing fence,
// the block ends at the first line that cannot belong to it.
func parseBlock(text string) Control {
	closed := hasClosingFence(text)
	values := items{}
	key, margin, blank, inItem := "", 0, false, false
	for text != "" {
		raw, rest, _ := strings.Cut(text, "\n")
		line := strings.TrimSpace(raw)
		if info, isFence := fence(line); isFence {
			if closed || info == "" && !blank {
				text = rest
			}
			break
		}
		name, value, isKey := keyLine(line)
		item, isItem := listItem(line)
		indent := len(raw) - len(strings.TrimLeft(raw, " \t"))
		_, repeated := values[name]
		sure := closed || !blank
		switch list := values[key]; {
		case line == "":
		case isItem && (closed || sure && isListKey(key)):
			values[key], inItem = append(list, []string{item}), true
		case isKey && !isItem && (!inItem || indent < margin+2) && (closed || !repeated && (sure || strings.HasPrefix(line, name))):
			if slices.Contains([]string{"|", "|-", ">", ">-"}, value) {
				value = "" // as in YAML, it is on the next lines
			}
			key, margin, inItem = name, indent, false
			values[key] = append(values[key], []string{value})
		case sure && indent > margin && len(list) > 0:
			if last := len(list) - 1; slices.Contains([]string{"files", "leave", "take"}, key) && !inItem {
				values[key] = append(list, []string{line})
			} else {
				list[last] = append(list[last], line)
			}
		case closed && line[0] == '#':
		case closed:
			key = "" // one that the program does not know
		default:
			return newControl(values, text)
		}
		text, blank = rest, line == ""
	}
	return newControl(values, text)
}

// hasClosingFence tells the block's own closing fence from one in the brief.
// Those come in pairs, or after a paragraph of prose.
func hasClosingFence(text string) bool {
	fences, blank := 0, false
	for raw := range strings.Lines(text) {
		if opensBlock(raw) {
			break
		}
		line := strings.TrimSpace(raw)
		if info, ok := fence(line); ok {
			if fences++; fences == 1 && info != "" {
				return false
			}
		} else if fences == 0 && blank && isProse(raw) {
			return false
		}
		blank = line == ""
	}
	return fences%2 == 1
}

func isProse(raw string) bool {
	line := strings.TrimSpace(raw)
	name, _, isKey := strings.Cut(line, ":")
	_, isItem := listItem(line)
	return line != "" && raw[0] != ' ' && raw[0] != '\t' && line[0] != '#' && !isItem && (!isKey || strings.Contains(name, " "))
}

func listItem(line string) (string, bool) {
	marker, item, _ := strings.Cut(line, " ")
	rest := strings.TrimLeft(marker, "0123456789")
	return item, marker == "-" || marker == "*" || marker == "+" || rest != marker && (rest == "." || rest == ")")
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

func newControl(values items, brief string) Control {
	// list drops the ways in which models write "nothing".
	list := func(key string) []string {
		var list []string
		for _, lines := range values[key] {
			item := strings.TrimSpace(unquote(oneLine(strings.Join(lines, " "))))
			if !slices.Contains([]string{"", "-", "none", "n/a", "null", "no findings", "none found"}, strings.ToLower(strings.Trim(item, "[]()."))) {
				list = append(list, item)
			}
		}
		return list
	}
	text := func(key string) string { return strings.Join(list(key), " ") }
	c := Control{
		Verdict: verdict(text("verdict")), Summary: text("summary"), Next: firstWord(text("next")), Question: text("question"),
		Decisions: list("decisions"), Risks: list("risks"), Hints: list("hints"), Brief: brief,
	}
	c.Turn, _ = strconv.Atoi(firstWord(text("turn")))
	for key, into := range map[string]*[]string{"files": &c.Files, "leave": &c.Leave, "take": &c.Take} {
		for _, item := range list(key) {
			*into = append(*into, paths(item)...)
		}
	}
	for _, item := range list("waive") {
		if id, reason, _ := strings.Cut(item, ":"); strings.TrimSpace(reason) != "" {
			c.Waivers = append(c.Waivers, Waiver{ID: firstWord(id), Reason: unquote(reason)})
		}
	}
	for _, item := range list("findings") {
		if r := parseRemark(item, c.Verdict); r.Text != "" {
			c.Remarks = append(c.Remarks, r)
		}
	}
	return c
}

// paths reads an item of files: one path or several, perhaps with a comment.
func paths(item string) []string {
	for _, comment := range []string{" - ", " — ", " – ", " (", " #", ": "} {
		item, _, _ = strings.Cut(item, comment)
	}
	if strings.HasPrefix(item, "[") && strings.HasSuffix(item, "]") {
		item = item[1 : len(item)-1]
	}
	var paths []string
	for path := range strings.SplitSeq(item, ", ") {
		if path = strings.Trim(path, "`\"' "); path != "" {
			paths = append(paths, path)
		}
	}
	return paths
}

// oneLine drops the control characters that a commit message or a terminal
// would act on.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

// verdict reads a verdict, which a comment may follow. A value that offers a
// choice, as a form left unfilled or a copied instruction does, is none.
func verdict(value string) Verdict {
	value = strings.ToLower(value)
	first, all := Verdict(firstWord(value)), []Verdict{Accept, Rework, Fail, Ask}
	if !slices.Contains(all, first) {
		return ""
	}
	words := strings.FieldsFunc(value, func(r rune) bool { return !unicode.IsLetter(r) })
	for i, word := range words {
		other := Verdict(word) != first && slices.Contains(all, Verdict(word))
		// "rework: two tests fail" is plain enough. Any doubt about accept is not.
		if other && (first == Accept || Verdict(word) == Accept || i == 1) || i == 1 && slices.Contains([]string{"or", "if", "only"}, word) {
			return ""
		}
	}
	return first
}

func firstWord(value string) string {
	word, _, _ := strings.Cut(strings.TrimSpace(value), " ")
	return strings.Trim(word, "`*\"'.,:;[]()")
}
