package importer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// A tag is one of the separate task lists in a Task Master file.
type tag struct {
	name     string
	Tasks    []record
	Metadata struct{ ProjectName text }
}

// readTaskMaster reads tasks.json: one list, or a list under each tag.
func readTaskMaster(imp *Import, s *source) error {
	tags, err := s.tags()
	if err != nil {
		return err
	}
	var names []string
	for _, t := range tags {
		names = append(names, t.name)
	}
	if s.tag != "" {
		i := slices.Index(names, s.tag)
		if i < 0 {
			return fmt.Errorf("%s: no tasks under a tag %q\nhint: the tags with tasks are %q", s.path, s.tag, names)
		}
		tags = tags[i : i+1]
	}
	if len(tags) > 1 {
		imp.Warn("each of the tags %q became a milestone; --format taskmaster:TAG imports one alone", names)
	}
	for n, t := range tags {
		imp.Plan.Title = cmp.Or(imp.Plan.Title, string(t.Metadata.ProjectName))
		var phase, prefix string
		if len(tags) > 1 { // every tag numbers its tasks from 1
			phase, prefix = imp.addPhase(t.name, fmt.Sprint("M", n+1), t.name), fmt.Sprintf("M%d-", n+1)
		}
		for i := range t.Tasks {
			task := imp.task(&t.Tasks[i])
			if task.Phase = phase; task.ID != "" {
				task.ID = prefix + task.ID
			}
			for j := range task.Depends {
				task.Depends[j] = prefix + task.Depends[j]
			}
			imp.Plan.Tasks = append(imp.Plan.Tasks, task)
		}
	}
	return nil
}

// tags returns the lists that have tasks, in file order.
func (s *source) tags() (tags []tag, err error) {
	var keys map[string]json.RawMessage
	if err := s.decode(&keys); err != nil {
		return nil, err
	}
	// The file is a valid object, so its tokens cannot fail.
	stream := json.NewDecoder(bytes.NewReader(s.text))
	_, _ = stream.Token()
	for stream.More() {
		key, _ := stream.Token()
		var value json.RawMessage
		_ = stream.Decode(&value)
		t := tag{name: fmt.Sprint(key)}
		if value[0] == '[' && strings.EqualFold(t.name, "tasks") {
			t.name, err = "master", s.decode(&t) // the form from before tags
		} else if value[0] == '{' && json.Unmarshal(value, &t) != nil {
			err = s.errorAt(stream.InputOffset()-int64(len(value)), fmt.Sprintf("tag %q does not hold a list of tasks", t.name))
		}
		if err != nil {
			return nil, err
		}
		if len(t.Tasks) > 0 {
			tags = append(tags, t)
		}
	}
	return tags, nil
}
