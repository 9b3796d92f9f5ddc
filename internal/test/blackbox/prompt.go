package blackbox

import (
	"regexp"
	"slices"
	"strings"
)

// A Prompt is what an agent is sent. Its methods hold all that the scripted agents
// assume of the wording.
type Prompt string

func (p Prompt) find(pattern string) string {
	if match := regexp.MustCompile(pattern).FindStringSubmatch(string(p)); match != nil {
		return match[1]
	}
	return ""
}

// Role returns the role that has the turn, or "" if the prompt gives none.
func (p Prompt) Role() string {
	return p.find(`(?m)^You are the (?:\w+ )?(engineer|techlead|reviewer|planner|explorer)\b`)
}

// Task returns the task that is to be built or judged, or "" if there is none.
func (p Prompt) Task() string {
	if p.Role() == "engineer" {
		return p.find(`\bTask (T\d+)\b`)
	}
	return p.find(`Under review: (T\d+)\b`)
}

// Block returns the prompt's control block, filled in to accept and followed by a
// brief. The given lines replace those with the same keys, or are added.
func (p Prompt) Block(lines ...string) string {
	const fence = "```epicloop\n"
	form, _, _ := strings.Cut(string(p[max(strings.LastIndex(string(p), fence), 0):]), "\n```")
	defaults := map[string]string{"verdict:": " accept", "summary:": " Add a part"}
	var block []string
	for line := range strings.SplitSeq(form, "\n") {
		key, _, _ := strings.Cut(line, ":")
		if !slices.ContainsFunc(lines, func(given string) bool { return strings.HasPrefix(given, key+":") }) {
			block = append(block, line+defaults[line])
		}
	}
	return strings.Join(append(block, lines...), "\n") + "\n```\nBuild what the task names."
}
