package importer

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

var (
	jsonStart   = pattern(`\A\s*(?:\{\s*["}]|\[\s*[{\]])`)
	trackerLine = pattern(`(?i)\A(?:(?:kind|status):[^|]*\||[\w.-]+ · )`)
	settingLine = pattern(`(?m)^(?:verify|until|on-failure|limits):`)
	specKitID   = pattern(`(?i)\A\W*T\d{3}`)
	taskTag     = pattern(`^\s*<task[\s>]`)
	kiroNote    = pattern(`(?i)[_*]Requirements: \d`)
	tasksKey    = pattern(`(?i)"tasks"\s*:\s*\[`)
	sprintsKey  = pattern(`(?i)"sprints"\s*:`)
	passesKey   = pattern(`(?i)"passes"\s*:`)
)

// recognise names the format. What a file holds counts for more than its place.
func (s *source) recognise() (string, error) {
	if strings.EqualFold(filepath.Ext(s.path), ".json") || jsonStart().Match(s.text) {
		return s.recogniseJSON()
	}
	doc, err := s.outline()
	if err != nil {
		return "", err
	}
	if slices.ContainsFunc(doc.lines, func(l line) bool { return !l.code && taskTag().MatchString(head(l.text)) }) {
		return "", s.refuse("its work is in XML <task> tags, which import does not read")
	}
	most := func(matches func(title string) bool) bool { return 2*doc.countBoxes(matches) > len(doc.boxes) }
	numbered := func(title string) bool { id, _ := cutID(title, false); return id != "" && isDigit(id[0]) }
	dotted := func(title string) bool {
		id, _ := cutID(title, false)
		return numbered(title) && strings.Contains(id, ".")
	}
	isTask := func(h *heading) bool { return h != doc.top && (h.kind == "task" || h.kind == "iteration") }
	place, _ := filepath.Abs(s.path)
	place = strings.ToLower(filepath.ToSlash(place))
	switch {
	case most(trackerLine().MatchString), settingLine().Match(frontMatter(s.text)), strings.Contains(place, "/.epic-loop/epics/") && strings.HasSuffix(place, "/tracker.md"):
		return Tracker, nil
	case most(specKitID().MatchString), doc.hasSpecKitHeadings():
		return SpecKit, nil
	case 3*len(filter(doc.boxes, func(b *box) bool { return b.under.within(isTask) })) > len(doc.boxes):
		return Ralphex, nil
	case most(numbered) && (strings.Contains(place, "/.kiro/") || kiroNote().Match(s.text) || slices.ContainsFunc(doc.boxes, func(b *box) bool { return b.optional })):
		return Kiro, nil
	case most(dotted):
		return OpenSpec, nil
	case len(doc.boxes) == 0, doc.stepsAreTasks(), slices.ContainsFunc(doc.boxes, func(b *box) bool { return b.criterion }), strings.Contains(place, "/.claude/plans/"):
		return ClaudePlan, nil
	}
	return Checklist, nil
}

func (s *source) recogniseJSON() (string, error) {
	if bytes.HasPrefix(bytes.TrimSpace(s.text), []byte("[")) {
		return Ralph, nil
	}
	if first, rest, _ := bytes.Cut(bytes.TrimSpace(s.text), []byte("\n")); json.Valid(first) && jsonStart().Match(rest) {
		return "", s.refuse("it is JSON Lines, as beads writes, which import does not read")
	}
	var keys map[string]json.RawMessage
	if err := s.decode(&keys); err != nil {
		return "", err
	}
	found := map[string]bool{}
	for key, value := range keys {
		switch key = strings.ToLower(key); {
		case value[0] == '{' && tasksKey().Match(value):
			found[TaskMaster] = true
		case value[0] != '[':
		case key == "milestones" && sprintsKey().Match(value):
			found[TaskForge] = true
		case key == "userstories", key == "user_stories", key == "stories", (key == "features" || key == "tasks") && passesKey().Match(value):
			found[Ralph] = true
		case key == "tasks":
			found[TaskMaster] = true
		case key == "completedtasks":
			return "", fmt.Errorf("%s: this is TaskForge's record of progress, not its plan\nhint: import the project-plan.json beside it", s.path)
		}
	}
	switch names := slices.DeleteFunc(Formats(), func(name string) bool { return !found[name] }); len(names) {
	case 0:
		return "", s.refuse("it has no userStories (Ralph), tasks (Task Master) or milestones with sprints (TaskForge) at its top level, where they must be")
	case 1:
		return names[0], nil
	default:
		return "", fmt.Errorf("%s: it holds the lists of both %s\nhint: choose one with --format", s.path, strings.Join(names, " and "))
	}
}
