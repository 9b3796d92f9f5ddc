package loop

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"epicloop/epicstate"
	"epicloop/epicstate/books"
	"epicloop/internal/gate"
	"epicloop/roles"
	"epicloop/templates"
)

// Create makes a new epic's folder, and returns the check that it proposes.
// Files, by their paths in the folder, replace or add to the scaffold's. An
// existing epic is never overwritten, and nor is any file.
func Create(epic epicstate.Epic, title string, files map[string][]byte) (verify string, err error) {
	if err := epicstate.CheckSlug(epic.Slug); err != nil {
		return "", err
	}
	if epic.Exists() {
		return "", fmt.Errorf("%s exists already\nhint: choose another --slug", epic.Rel())
	}
	title = cmp.Or(strings.Join(strings.Fields(title), " "), epic.Slug)
	verify = gate.UsualCommand(epic.Root)
	all, err := templates.Scaffold(title, verify)
	if err != nil {
		return "", err
	}
	all[epicstate.StateFile] = books.SetStanding(nil, books.Standing{Title: title, Slug: epic.Slug, State: string(roles.Idle), Next: "plan it in tracker.md"})
	maps.Copy(all, files)
	// The tracker goes last, so that an epic exists only once it is whole.
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(name string) bool { return name == epicstate.TrackerFile })
	for _, name := range append(names, epicstate.TrackerFile) {
		if _, err := os.Lstat(epic.Path(name)); err == nil {
			continue
		}
		if err := epic.Write(name, all[name]); err != nil {
			return "", err
		}
	}
	return verify, nil
}
