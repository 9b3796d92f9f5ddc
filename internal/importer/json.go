package importer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"epicloop/epicstate/tracker"
	"epicloop/roles"
)

// A text is a value that models write now as a string, now as a number, a list
// or an object. A list becomes one line for each element.
type text string

func (t *text) UnmarshalJSON(data []byte) error {
	var lines texts
	err := lines.UnmarshalJSON(data)
	*t = text(strings.Join(lines, "\n"))
	return err
}

// texts is a list of such values, or a single one.
type texts []string

func (t *texts) UnmarshalJSON(data []byte) error {
	list := []json.RawMessage{data}
	if data[0] == '[' {
		list = nil
		if err := json.Unmarshal(data, &list); err != nil {
			return err
		}
	}
	for _, element := range list {
		if element[0] == '{' {
			var o struct{ TaskID, Text, Criterion, Description, Path, ID json.RawMessage }
			_ = json.Unmarshal(element, &o) // any value fits
			fields := []json.RawMessage{o.TaskID, o.Text, o.Criterion, o.Description, o.Path, o.ID, element}
			element = fields[slices.IndexFunc(fields, func(field json.RawMessage) bool { return unquoted(field) != "" })]
		}
		if value := unquoted(element); value != "" {
			*t = append(*t, value)
		}
	}
	return nil
}

// unquoted returns a string's text, nothing for null, and any other value as it is written.
func unquoted(raw json.RawMessage) (value string) {
	if json.Unmarshal(raw, &value) != nil {
		value = string(raw)
	}
	return strings.TrimSpace(plainLines(value))
}

// A record is a task in any of the JSON formats. Their keys do not clash, and
// real files borrow each other's.
type record struct {
	ID, Title, Name, Status, Priority, Passes text
	Description, Details, Plan, Notes         text
	TestStrategy, Model, Wave                 text
	Complete, Completed, Done                 text // other names for Passes

	Steps, EstimatedFiles              texts
	AcceptanceCriteria, Acceptance     texts
	Criteria                           texts `json:"acceptance_criteria"`
	Dependencies, DependsOn, BlockedBy texts
	Needs                              texts `json:"depends_on"`
	ValidationCommand                  texts

	Subtasks []record
}

func (r *record) title() string {
	first, _, _ := strings.Cut(string(r.Description), "\n")
	return cmp.Or(string(r.Title), string(r.Name), first)
}

// passes returns the flag that says whether the work is done, in lower case.
func (r *record) passes() text {
	if flag := cmp.Or(r.Complete, r.Completed, r.Done); r.Passes == "" && flag == "true" {
		return flag
	}
	return text(strings.ToLower(string(r.Passes)))
}

// statusOf translates a JSON format's word. It keeps one that it does not
// know from running, since a person has to say what that means.
func statusOf(word text) (status roles.Status, known bool) {
	switch key := strings.ReplaceAll(strings.ReplaceAll(strings.ToLower(string(word)), "_", "-"), " ", "-"); key {
	case "", "pending", "open", "ready", "not-started", "false":
		return roles.Todo, true
	case "completed", "complete", "passed", "true":
		return roles.Done, true
	case "in-progress", "active", "running":
		return roles.Doing, true
	case "review":
		return roles.NeedReview, true
	case "cancelled", "canceled": //nolint:misspell // Task Master's spelling
		return roles.Deferred, true
	default:
		if status := roles.Status(key); status.Known() {
			return status, true
		}
		return roles.OnHold, false
	}
}

// task converts what all the JSON formats have in common.
func (imp *Import) task(r *record) roles.Task {
	task := roles.Task{
		ID: string(r.ID), Title: r.title(), Model: string(r.Model), Wave: string(r.Wave),
		Acceptance: append(append(r.AcceptanceCriteria, r.Acceptance...), r.Criteria...),
		Depends:    append(append(append(r.Dependencies, r.DependsOn...), r.BlockedBy...), r.Needs...),
		Verify:     r.ValidationCommand, Surface: r.EstimatedFiles,
	}
	word, known := r.Status, false
	if passes := r.passes(); passes == "true" || word == "" {
		word = passes
	} else if status, _ := statusOf(word); passes == "false" && status == roles.Done {
		imp.Warn("%s has status %q but does not pass, so it is not done", name(task), word)
		word = passes
	}
	if task.Status, known = statusOf(word); !known {
		task.Hold = fmt.Sprintf("its status was %q", word)
		imp.Warn("%s has the unknown status %q, so it is on hold", name(task), word)
	}
	var open int
	task.Details, open = r.details()
	if open > 0 && task.Status == roles.Done {
		imp.Warn("%s is done, as its status says, although it has %s", name(task), roles.Count(open, "open subtask"))
	}
	return task
}

// details returns the record's prose and steps, and how many steps are open.
func (r *record) details() (markdown string, open int) {
	description := string(r.Description)
	if description == r.title() {
		description = ""
	}
	var steps []string
	for _, step := range r.Steps {
		steps = append(steps, bullet(step))
	}
	for _, sub := range r.Subtasks {
		box, title := "[ ] ", oneLine(sub.title())
		switch status, _ := statusOf(cmp.Or(sub.Status, sub.passes())); {
		case status == roles.Done:
			box = "[x] "
		case status.Closed():
			box, title = "", title+" ("+oneLine(string(sub.Status))+")"
		default:
			open++
		}
		details, _ := sub.details()
		steps = append(steps, bullet(paragraphs(box+title, details)))
	}
	return paragraphs(description, string(r.Details), string(r.Plan), captioned("Test strategy", string(r.TestStrategy)),
		captioned("Notes", string(r.Notes)), strings.Join(steps, "\n")), open
}

func bullet(markdown string) string {
	return "- " + strings.ReplaceAll(strings.ReplaceAll(markdown, "\n", "\n  "), "\n  \n", "\n\n")
}

func captioned(caption, text string) string {
	if text == "" {
		return ""
	}
	return caption + ": " + text
}

func paragraphs(parts ...string) string {
	return strings.Join(filter(parts, func(part string) bool { return part != "" }), "\n\n")
}

// decode reads the whole file into v. Its errors name the line.
func (s *source) decode(v any) error {
	// The limits are met first, in a pass that builds nothing.
	var objects [tracker.MaxDepth + 1]int // in the list that is open at each depth
	depth, values, lines, quoted := 0, 0, 0, false
	for i := 0; i < len(s.text) && max(values, lines) <= maxParts; i++ {
		switch c := s.text[i]; {
		case c == '\\':
			if i++; i < len(s.text) && (s.text[i] == 'n' || s.text[i] == 'r') {
				lines++
			}
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == ',':
			values++
		case c == ']' || c == '}':
			depth = max(0, depth-1)
		case c == '[' || c == '{':
			objects[depth]++
			switch values++; {
			case depth == tracker.MaxDepth:
				return s.errorAt(int64(i), fmt.Sprintf("nested over %d levels deep", tracker.MaxDepth))
			case objects[depth] > tracker.MaxTasks:
				return s.errorAt(int64(i), limitTasks(objects[depth]).Error())
			}
			depth++
			objects[depth] = 0
		}
	}
	if err := cmp.Or(limitParts(values, "JSON values"), limitParts(lines, "lines")); err != nil {
		return fmt.Errorf("%s: %w", s.path, err)
	}
	err := json.Unmarshal(s.text, v)
	var syntax *json.SyntaxError
	var mismatch *json.UnmarshalTypeError
	switch {
	case errors.As(err, &syntax):
		return s.errorAt(syntax.Offset, "not valid JSON: "+syntax.Error())
	case errors.As(err, &mismatch):
		return s.errorAt(mismatch.Offset, fmt.Sprintf("%s cannot hold a JSON %s in this format", cmp.Or(mismatch.Field, "the file"), mismatch.Value))
	}
	return err
}

func (s *source) errorAt(offset int64, message string) error {
	return fmt.Errorf("%s:%d: %s", s.path, 1+bytes.Count(s.text[:offset], []byte("\n")), message)
}
