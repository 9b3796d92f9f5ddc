package tracker

import (
	"slices"
	"strings"
)

// scriptInfo marks a fenced block that is one command, exactly as written.
const scriptInfo = "sh script"

const stopOnError = "set -e\n"

// commands returns the commands of a Verify value, and a code span that it took for prose.
func (v value) commands() (commands []string, prose string) {
	switch {
	case v.info == scriptInfo:
		return []string{v.text}, ""
	case !v.code && (isNone(v.text) || v.text == "`none`"):
		return nil, ""
	case !v.code:
		return sentenceCommands(v.text)
	}
	return blockCommands(v.text), ""
}

// blockCommands makes commands of lines of shell, so that any line can fail.
func blockCommands(text string) (commands []string) {
	var lines []string
	transcript := strings.HasPrefix(text, "$ ")
	for line := range strings.Lines(strings.ReplaceAll(text, "\\\n", "")) {
		if command, prompted := strings.CutPrefix(strings.TrimSuffix(line, "\n"), "$ "); prompted || !transcript {
			lines = append(lines, command)
		}
	}
	if len(lines) > 1 && slices.ContainsFunc(lines, shapesScript) {
		return []string{dedent(stopOnError + strings.TrimPrefix(strings.Join(lines, "\n"), stopOnError))}
	}
	for _, line := range lines {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			commands = append(commands, line)
		}
	}
	return commands
}

// shapesScript reports whether a line of shell bears on the lines after it.
func shapesScript(line string) bool {
	line = strings.TrimSpace(line)
	if line == "" || line[0] == '#' {
		return false
	}
	word, _, _ := strings.Cut(line, " ")
	return slices.Contains([]string{"cd", "pushd", "export", "set", "source", ".", "trap", "if", "for", "while", "until", "case"}, word) ||
		strings.Contains(word, "=") || strings.Contains(line, "<<") || strings.ContainsAny(line[len(line)-1:], "|&{(") ||
		strings.Count(line, `"`)%2 == 1 || strings.Count(line, "'")%2 == 1
}

// sentenceCommands reads "`a`, then `b`" as two commands, and "`a` prints `ok`" as one.
func sentenceCommands(text string) (commands []string, prose string) {
	if _, _, _, ok := cutSpan(text); !ok {
		return []string{text}, ""
	}
	for listing := true; ; {
		before, code, after, ok := cutSpan(text)
		if !ok {
			return commands, prose
		}
		before = strings.ToLower(strings.TrimSpace(before))
		switch word := before[strings.LastIndexByte(before, ' ')+1:]; {
		case len(commands) == 0 || word == "then" || word == "run" || strings.HasSuffix(word, ";"):
			listing = true
		case !slices.Contains([]string{"", "and", "also", "plus", "&&", "&", "+"}, word) && !strings.HasSuffix(word, ","):
			listing = false
		}
		if !listing {
			prose = code
		} else if code != "" {
			commands = append(commands, code)
		}
		text = after
	}
}
