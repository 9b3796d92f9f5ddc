// Package intake makes an epic of an import, or adds to the one that came from
// the same GitHub issue.
package intake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"epicloop/epicstate"
	"epicloop/epicstate/tracker"
	"epicloop/internal/github"
	"epicloop/internal/importer"
	"epicloop/internal/loop"
	"epicloop/internal/publish"
	"epicloop/roles"
)

// IsIssue tells an issue's address from a file's name. A file that exists wins.
func IsIssue(source string) bool {
	if _, err := os.Stat(source); !errors.Is(err, fs.ErrNotExist) {
		return false
	}
	_, err := github.ParseIssue(source, github.Repo{Host: "github.com", Owner: "owner", Name: "name"})
	return err == nil || strings.HasPrefix(source, "https://") || strings.HasPrefix(source, "http://")
}

// ReadIssue reads an epic from GitHub, and chooses its slug if none is given: that
// of the epic that came from the same issue, or else one from its title.
func ReadIssue(ctx context.Context, project epicstate.Project, source, label, slug string, tell func(string)) (*importer.Import, string, error) {
	client := publish.NewClient(tell)
	issue, err := github.ParseIssue(source, github.Repo{})
	if !strings.Contains(source, "://") { // the project supplies what is left out
		target, targetErr := publish.FindTarget(ctx, client, project.Repo, roles.Settings{})
		if issue, err = github.ParseIssue(source, target.Base); err != nil {
			err = errors.Join(err, targetErr)
		} else if target.Base.Host != "" {
			err = targetErr
		}
	}
	if err != nil {
		return nil, "", err
	}
	imp, err := client.Import(ctx, issue, label)
	if err != nil || slug != "" {
		return imp, slug, err
	}
	for _, slug := range project.Slugs() {
		epic, _ := Locate(project.Epic(slug))
		if t, err := epic.Tracker(); err == nil && strings.EqualFold(t.Plan.Settings.Issue, imp.Plan.Settings.Issue) {
			return imp, slug, nil
		}
	}
	// In a fresh clone the epic is only on its branch, and the issue may have been renamed.
	refs, _ := project.Run("for-each-ref", "--format=%(refname)", "refs/heads/feature/", "refs/remotes/origin/feature/")
	for ref := range strings.FieldsSeq(refs) {
		epic := project.Epic(path.Base(ref))
		if epicstate.CheckSlug(epic.Slug) != nil {
			continue
		}
		src, _ := epic.Run("cat-file", "blob", ref+":"+epic.Rel(epicstate.TrackerFile))
		if t, err := tracker.Parse(ref, []byte(src)); err == nil && strings.EqualFold(t.Plan.Settings.Issue, imp.Plan.Settings.Issue) {
			return imp, epic.Slug, nil
		}
	}
	return imp, github.Slug(imp.Plan.Title, issue.Number), nil
}

// Locate returns the epic in the worktree where it is. It refuses one that is
// only on its own branch, since an import would make a second one beside it.
func Locate(epic epicstate.Epic) (epicstate.Epic, error) {
	record, err := epic.Load()
	if err != nil {
		return epic, err
	}
	if record.State.Open || !epic.Exists() {
		if moved := epic.Follow(record); moved.Exists() {
			epic = moved
		}
	}
	if epic.Exists() || epic.Common == "" {
		return epic, nil
	}
	for _, place := range []string{"refs/heads/", "refs/remotes/origin/"} {
		branch := place + epic.FeatureBranch()
		if epic.Resolve(branch+":"+epic.Rel(epicstate.TrackerFile)) != "" && !epic.Contains("HEAD", branch) {
			return epic, fmt.Errorf("%s exists already, on the branch %s\nhint: run \"git switch %[2]s\" first, or choose another --slug", epic.Slug, epic.FeatureBranch())
		}
	}
	return epic, nil
}

// A Summary says what an import gives an epic.
type Summary struct {
	Slug   string `json:"slug"`
	Format string `json:"format"`
	// New is false if the import adds to an epic that exists.
	New bool `json:"new"`
	// Added counts the tasks that the epic gains, and Done those of them that are done.
	Added int `json:"added"`
	Done  int `json:"done"`
}

func (s Summary) String() string {
	if !s.New {
		return fmt.Sprintf("%s: %s from GitHub.", s.Slug, roles.Count(s.Added, "new task"))
	}
	return fmt.Sprintf("%s: %s (%d done) in the %s format.", s.Slug, roles.Count(s.Added, "task"), s.Done, s.Format)
}

func (s *Summary) add(task *roles.Task) {
	if s.Added++; task.Status == roles.Done {
		s.Done++
	}
}

// Save is Files and then Write, and returns what Files does. It waits for a step in
// progress, which may be about to write the same tracker, and calls waiting first.
func Save(ctx context.Context, epic epicstate.Epic, imp *importer.Import, waiting func()) (map[string][]byte, Summary, error) {
	if epic.Exists() && epic.Common != "" && imp.Format == github.Format {
		if epic.Held(epicstate.StepLock) {
			waiting()
		}
		unlock, err := epic.Lock(ctx, epicstate.StepLock)
		if err != nil {
			return nil, Summary{}, err
		}
		defer unlock()
	}
	files, summary, err := Files(epic, imp)
	if err != nil {
		return nil, Summary{}, err
	}
	return files, summary, Write(epic, imp.Plan.Title, files)
}

// Files returns the files that an import gives an epic, by their paths
// in its folder. Only the issue that an epic came from may add to it.
func Files(epic epicstate.Epic, imp *importer.Import) (files map[string][]byte, summary Summary, err error) {
	files = map[string][]byte{}
	for _, doc := range imp.Docs {
		files["docs/"+doc.Name] = doc.Content
	}
	summary = Summary{Slug: epic.Slug, Format: imp.Format, New: !epic.Exists()}
	if summary.New {
		plan := imp.Plan
		plan.Title = cmp.Or(plan.Title, epic.Slug)
		for i := range plan.Tasks {
			summary.add(&plan.Tasks[i])
		}
		files[epicstate.TrackerFile] = tracker.Render(plan)
		return files, summary, nil
	}
	t, err := epic.Tracker()
	if err != nil && imp.Format == github.Format {
		return nil, Summary{}, err
	}
	if imp.Format != github.Format || !strings.EqualFold(t.Plan.Settings.Issue, imp.Plan.Settings.Issue) {
		return nil, Summary{}, fmt.Errorf("%s exists already, and an import never overwrites an epic\nhint: choose another --slug", epic.Rel())
	}
	record, err := epic.Load()
	if err != nil {
		return nil, Summary{}, err
	}
	added, err := github.Merge(t, imp, max(record.State.HighestID, epic.HighestHandoff()))
	if err != nil {
		return nil, Summary{}, err
	}
	slices.Sort(added)
	for i, task := range t.Plan.Tasks {
		if _, isNew := slices.BinarySearch(added, task.ID); isNew {
			summary.add(&t.Plan.Tasks[i])
		}
	}
	files[epicstate.TrackerFile] = t.Bytes()
	return files, summary, nil
}

// Write makes a new epic of files. In one that exists it replaces only the
// tracker, and adds the files that are missing.
func Write(epic epicstate.Epic, title string, files map[string][]byte) error {
	if !epic.Exists() {
		_, err := loop.Create(epic, title, files)
		return err
	}
	for name, content := range files {
		err := epic.Edit(name, func(old []byte) []byte {
			if old == nil || name == epicstate.TrackerFile {
				return content
			}
			return old
		})
		if err != nil {
			return err
		}
	}
	return nil
}
