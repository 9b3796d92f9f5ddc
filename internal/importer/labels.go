package importer

import (
	"slices"
	"strings"

	"epicloop/roles"
)

var (
	labelLine = pattern(`(?i)^(?:[-*+] +)?[*_]*(acceptance(?: criteria)?|done when|verify|verification|validation|depends(?: on)?|dependencies|blocked by|model)[*_]*[:：](?:[*_]+(?:\s|$))?`)
	listItem  = pattern(`^\s*(?:[-*+]|\d+[.)])\s+(\[[ xX]\]\s+)?`)
	// A command is one code span. A caption may lead it and a remark may follow.
	commandItem = pattern("(?i)^(?:[^`:]{0,40}:\\**\\s*|run\\s+)?`([^`]+)`(?:\\s+[-—–(][^`]*|\\.)?\\s*$")
)

// readLabels moves the labels that a task's body states plainly into the task,
// and returns the rest. What only resembles a label stays prose.
func readLabels(task *roles.Task, body []line) (details string) {
	rest := make([]line, 0, len(body))
	for i := 0; i < len(body); i++ {
		l := body[i]
		m := labelLine().FindStringSubmatch(head(l.text))
		if m == nil {
			m = []string{"", "text"}
		}
		switch label, value := strings.ToLower(m[1]), strings.TrimSpace(l.text[len(m[0]):]); {
		case l.code:
			rest = append(rest, l)
		case label == "done when" || strings.HasPrefix(label, "acceptance"):
			nested := listItem().MatchString(head(l.text))
			criteria, taken, boxed := criteriaAfter(body[i+1:], nested)
			if value != "" {
				task.Acceptance = append(task.Acceptance, value)
			}
			if task.Acceptance = append(task.Acceptance, criteria...); boxed { // they are steps too
				if nested {
					rest = append(rest, l)
				}
				rest = append(rest, body[i+1:i+1+taken]...)
			}
			i += taken
		case label == "model" && isModel(value):
			task.Model = strings.Trim(value, "`")
		case label[0] == 'v' && isCommand(value):
			task.Verify = append(task.Verify, strings.Trim(value, "`"))
		case (label[0] == 'd' || label[0] == 'b') && onlyIDs(value) != nil:
			task.Depends = append(task.Depends, onlyIDs(value)...)
		default:
			task.Depends = append(task.Depends, mentionedDepends(l.text, task.ID)...)
			rest = append(rest, l)
		}
	}
	return joinLines(rest)
}

// onlyIDs returns the ids in value, if it holds nothing else.
func onlyIDs(value string) []string {
	if ids, rest := cutIDs(value); strings.Trim(rest, "._") == "" {
		return ids
	}
	return nil
}

// isModel tells "Model: opus" from "Model: User", which is about the code.
func isModel(value string) bool {
	name := strings.ToLower(strings.Trim(value, "`"))
	return !strings.Contains(name, " ") && slices.ContainsFunc([]string{"haiku", "sonnet", "opus", "claude-", "gpt-"},
		func(family string) bool { return strings.HasPrefix(name, family) })
}

// isCommand tells "Verify: `make test`" from "Verify: `user.id`" and from prose.
func isCommand(value string) bool {
	inner := strings.Trim(value, "`")
	return value == "`"+inner+"`" && !strings.Contains(inner, "`") &&
		(strings.Contains(inner, " ") || strings.HasPrefix(inner, "./") || inner == "make" || inner == "pytest")
}

// criteriaAfter reads the list that follows a label, which is nested if the
// label is itself an item. It returns how many lines that took.
func criteriaAfter(body []line, nested bool) (criteria []string, taken int, boxed bool) {
	for i, l := range body {
		m := listItem().FindStringSubmatch(head(l.text))
		switch {
		case strings.TrimSpace(l.text) == "":
			continue
		case l.code, l.text[0] != ' ' && (m == nil || nested):
			return criteria, taken, boxed
		case m != nil:
			criteria, boxed = append(criteria, l.text[len(m[0]):]), boxed || m[1] != ""
		default:
			criteria = append(criteria, strings.TrimSpace(l.text))
		}
		taken = i + 1
	}
	return criteria, taken, boxed
}

// commands reads a section of validation commands: items that are a code span,
// and blocks of shell lines, which share one shell as they would if pasted.
func (imp *Import) commands(section []line) []string {
	var commands []string
	for _, l := range section {
		if item := listItem().FindStringSubmatch(head(l.text)); item != nil && !l.code {
			if m := commandItem().FindStringSubmatch(l.text[len(item[0]):]); m != nil {
				commands = append(commands, m[1])
			} else {
				imp.Warn("%q under the validation commands is not one command, so it is not a check", clip(l.text[len(item[0]):]))
			}
		}
	}
	for _, l := range filter(section, func(l line) bool { return l.fence != nil }) {
		lines := strings.Split(strings.TrimSpace(l.fence.text), "\n")
		if strings.HasPrefix(lines[0], "$ ") { // a transcript
			lines = slices.DeleteFunc(lines, func(l string) bool { return !strings.HasPrefix(l, "$ ") })
			for i := range lines {
				lines[i] = lines[i][2:]
			}
		}
		switch {
		case !slices.Contains([]string{"", "sh", "bash", "shell", "zsh", "console"}, l.fence.language):
			imp.Warn("the validation commands in %s are not for a POSIX shell, so they are not a check", clip(l.fence.language))
		case len(lines) > 1:
			commands = append(commands, "set -e\n"+strings.Join(lines, "\n"))
		case lines[0] != "" && lines[0][0] != '#':
			commands = append(commands, lines[0])
		}
	}
	return commands
}
