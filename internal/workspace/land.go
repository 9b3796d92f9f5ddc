package workspace

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"epicloop/internal/git"
)

// landing returns the changes that the task's commit makes to the head.
func (w *Workspace) landing() []git.Change {
	var changes []git.Change
	for _, c := range w.Work() {
		if c.Old = w.files[c.Path].head; c.Old != c.New {
			changes = append(changes, c)
		}
	}
	return changes
}

// indexFor returns a private index that holds a commit and the task's work. It
// starts from the user's, whose file times spare the hooks from reading every file.
func (w *Workspace) indexFor(commit string, changes []git.Change) (*git.Index, error) {
	index, err := w.CopyIndex()
	if err != nil {
		return nil, err
	}
	if err := errors.Join(index.Reset(commit), index.Set(changes)); err != nil {
		index.Close()
		return nil, err
	}
	return index, nil
}

// RunCommitHooks runs the hooks that come before the task's commit, and returns
// the message as they leave it. They see the task's files alone, in an index that
// is then thrown away, so nothing that they stage is committed. A file that they
// rewrite on disk shows in the look that follows.
func (w *Workspace) RunCommitHooks(ctx context.Context, hooks []string, message string) (string, error) {
	index, err := w.indexFor(w.Commit, w.landing())
	if err != nil {
		return "", err
	}
	defer index.Close()
	if err := w.BeginCheck(); err != nil {
		return "", err
	}
	message, hookErr := index.RunCommitHooks(ctx, hooks, message)
	if err := w.LookAfterCheck(); err != nil {
		return "", err
	}
	return message, hookErr
}

// RunPostCommit runs the hook that follows a commit.
func (w *Workspace) RunPostCommit(ctx context.Context) error {
	if err := w.BeginCheck(); err != nil {
		return err
	}
	w.Repo.RunPostCommit(ctx)
	return w.LookAfterCheck()
}

// Records are the epic's own files, which go into each commit.
type Records struct {
	Folder string
	// New holds files, by their paths from the root, that the commit has in
	// place of the work tree's.
	New map[string][]byte
}

// ErrHeadMoved is the error of Land if someone has committed since the last look.
var ErrHeadMoved = errors.New("the head has moved")

// Land commits the task's files exactly as the last look found them, with the
// epic's records. No hook runs, and what the user has staged is left out.
func (w *Workspace) Land(message string, sign bool, records Records) (commit string, err error) {
	parent, err := w.ReadyToCommit()
	if err != nil {
		return "", err
	}
	if others, err := w.Changes(w.Commit, parent, w.store.Skip); err != nil || len(others) > 0 {
		w.looked = time.Time{}
		return "", errors.Join(err, ErrHeadMoved)
	}
	changes := w.landing()
	var staged []keptFile // the user's index is about to follow the commit
	for _, c := range changes {
		staged = append(staged, stagedOnly(c.Path, w.files[c.Path].staged, c.Old, c.New)...)
	}
	if _, err := w.keep(staged); err != nil {
		return "", err
	}
	tree, err := w.commitTree(parent, changes, records)
	if err != nil {
		return "", err
	}
	paths := append(git.Paths(changes), records.Folder)
	commit, err = w.MakeCommit(git.Commit{Tree: tree, Parent: parent, Message: message, Sign: sign, Paths: paths})
	if err != nil {
		return "", err
	}
	for path, f := range w.files {
		if f.holdsWork() && f.now.Git != f.head || strings.HasPrefix(path, records.Folder+"/") {
			f.head, f.staged = f.now.Git, f.now.Git
		}
	}
	w.Commit, w.CodeCommit, w.looked = commit, commit, time.Now()
	return commit, w.Landed()
}

func (w *Workspace) commitTree(parent string, changes []git.Change, records Records) (string, error) {
	index, err := w.indexFor(parent, nil)
	if err != nil {
		return "", err
	}
	defer index.Close()
	replaced := slices.Collect(maps.Keys(records.New))
	if err := errors.Join(index.AddFolder(records.Folder, replaced...), index.SetWithContents(changes, records.New)); err != nil {
		return "", err
	}
	return index.Write()
}

// FindCommit returns a task's commit among those after another, with what it
// changed. A crash may have come just after it landed.
func (w *Workspace) FindCommit(task, after string) (commit string, changes []git.Change, err error) {
	revisions := w.Commit
	if after == w.Commit || w.Commit == "" {
		return "", nil, nil
	} else if after != "" {
		revisions = after + ".." + w.Commit
	}
	commits, err := w.TaskCommits(w.store.Slug, revisions)
	i := slices.IndexFunc(commits, func(c git.TaskCommit) bool { return c.Task == task })
	if i < 0 {
		return "", nil, err
	}
	if changes, err = w.Changes(commits[i].Parent, commits[i].Commit, w.store.Skip); err != nil {
		return "", nil, err
	}
	behind := slices.DeleteFunc(slices.Clone(changes), func(c git.Change) bool {
		f := w.files[c.Path]
		return f == nil || f.staged != c.Old || f.head != c.New
	})
	return commits[i].Commit, changes, w.Stage(behind)
}

// Landed ends a task whose commit is on the branch.
func (w *Workspace) Landed() error { return w.release(func(*file) bool { return false }) }

// CommitRecords commits the epic's folder alone, if it has changed. It runs no
// hook: one would judge a tree that may hold unfinished work.
func CommitRecords(repo git.Repo, folder, message string) error {
	parent, err := repo.ReadyToCommit()
	if err != nil {
		return err
	}
	w := &Workspace{Repo: repo}
	tree, err := w.commitTree(parent, nil, Records{Folder: folder})
	if err != nil {
		return err
	}
	if parent != "" && tree == repo.Resolve(parent+"^{tree}") {
		return repo.SyncIndex([]string{folder}) // a crash may have come between the commit and this
	}
	settings, err := repo.CommitSettings()
	if err != nil {
		return err
	}
	_, err = repo.MakeCommit(git.Commit{Tree: tree, Parent: parent, Message: message, Sign: settings.Sign, Paths: []string{folder}})
	repo.Refresh([]string{folder})
	return err
}
