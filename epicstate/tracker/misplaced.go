package tracker

import (
	"fmt"
	"slices"
	"strings"

	"epicloop/epicstate/internal/markdown"
	"epicloop/internal/spell"
	"epicloop/roles"
)

// This file points out text that was meant for the program, and is not read
// where it stands or as it is spelt.

// warnOfSwallowedLabel warns of a label that Markdown takes for a wrapped line of the bullet above it.
func (f field) warnOfSwallowedLabel(r *report) {
	if !strings.Contains(f.text, ":") {
		return
	}
	number := f.line
	for at, line := range markdown.Lines(f.text) {
		if at == 0 {
			continue
		}
		number++
		if label, _, _ := markdown.CutLabel(line); labelName(label) != "" {
			r.warn(number, fmt.Sprintf("%q is read as more of %q", label, f.label), `start it with "- "`)
		}
	}
}

// warnOfNearMiss warns of a label that was probably meant as one that gates the task.
func (f field) warnOfNearMiss(r *report) {
	meant := ""
	switch lower := strings.ToLower(f.label); lower {
	case "verification", "verify with", "check":
		meant = "Verify"
	case "dependencies", "dependency", "blocked by":
		meant = "Depends"
	default:
		if len(r.warnings) < maxProblems && len(lower) <= len("Acceptance")+2 && strings.IndexByte("avds", lower[0]) >= 0 {
			meant = spell.Nearest(lower, []string{"Acceptance", "Verify", "Depends", "Surface"})
		}
	}
	if meant != "" {
		r.warn(f.line, fmt.Sprintf("the label %q is only a note", f.label), fmt.Sprintf("did you mean %q?", meant))
	}
}

// warnOfStatus warns of a status, written like a label, that an open task does not have.
func (f field) warnOfStatus(r *report, has roles.Status) {
	if !has.Open() || !strings.EqualFold(f.label, "Status") {
		return
	}
	if word := statusWord(f.text); word.Known() && !word.Open() {
		r.warn(f.line, fmt.Sprintf("\"Status: %s\" is only a note here, so the task is open", word), fmt.Sprintf("put \"Status: %s |\" right after the box", word))
	}
}

// warnOfLabelInTitle warns of a label that was written like Kind and Status.
func (h head) warnOfLabelInTitle(r *report, line int) {
	if !strings.Contains(h.title, "|") {
		return
	}
	for part := range strings.SplitSeq(h.title, "|") {
		if label, _, _ := markdown.CutLabel(part); labelName(label) != "" {
			r.warn(line, fmt.Sprintf("%q is read as part of the title", label), "move it to a bullet under the task")
		}
	}
}

// noteSetting points out a setting outside the front matter. After a "---" line
// it can have been meant as nothing else.
func (r *report) noteSetting(src string, b *markdown.Block, afterRule bool) {
	key, _, ok := strings.Cut(markdown.FirstLine(src[b.Text:b.End]), ":")
	if !ok || b.Kind != markdown.Paragraph && b.Kind != markdown.Heading || !slices.Contains(keysOf(settingKeys(new(roles.Settings))), key) {
		return
	}
	tell := r.warn
	if afterRule {
		tell = r.fail
	}
	tell(b.Line, fmt.Sprintf("the setting %q is not in the front matter", key), `put it between two "---" lines at the very top of the file`)
}
