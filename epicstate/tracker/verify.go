package tracker

import (
	"slices"
	"strings"

	"epicloop/internal/shell"
)

// scriptInfo marks a fenced block that is one command, whatever its lines are.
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
		commands, prose = sentenceCommands(v.text)
		if script := strings.Join(commands, "\n"); len(commands) > 1 && !shell.Independent(script) {
			commands = []string{oneScript(script)}
		}
		return commands, prose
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
	if script := strings.Join(lines, "\n"); len(lines) > 1 && !shell.Independent(script) {
		return []string{oneScript(script)}
	}
	for _, line := range lines {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			commands = append(commands, line)
		}
	}
	return commands
}

// oneScript makes one command of lines that depend on each other. It says "set -e"
// so that it fails likewise for an agent or a person who runs it by hand.
func oneScript(lines string) string {
	if shell.JudgesStatus(lines) {
		return dedent(lines)
	}
	return dedent(stopOnError + strings.TrimPrefix(lines, stopOnError))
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
