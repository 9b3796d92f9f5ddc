package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A HookError is a commit that one of the repository's hooks refused.
type HookError struct{ Words string }

func (e *HookError) Error() string { return "a commit hook refused the commit: " + e.Words }

// CommitSettings are what the user's configuration adds to a commit.
type CommitSettings struct {
	Sign bool
	// Hooks names the commit hooks that exist, as files or in the configuration.
	Hooks []string
}

// CommitSettings reads them.
func (r Repo) CommitSettings() (CommitSettings, error) {
	var settings CommitSettings
	var out string
	found, err := r.readSettings()
	if len(found) > 0 { // only git can say what their values mean
		sign, _ := r.Run("config", "--type=bool", "commit.gpgSign")
		settings.Sign = sign == "true"
		out, err = r.Run("config", "-z", "--type=path", "--get-regexp", "^("+hookSettings+")$")
	}
	if err != nil && !saidNo(err) {
		return settings, err
	}
	dir, configured := filepath.Join(r.Common, "hooks"), []string{}
	for _, item := range fields(out) {
		if name, value, _ := strings.Cut(item, "\n"); name != "core.hookspath" {
			configured = append(configured, value)
		} else if dir = value; !filepath.IsAbs(dir) {
			dir = filepath.Join(r.Root, dir)
		}
	}
	for _, hook := range []string{"pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"} {
		if _, err := os.Stat(filepath.Join(dir, hook)); err == nil || slices.Contains(configured, hook) {
			settings.Hooks = append(settings.Hooks, hook)
		}
	}
	return settings, nil
}

// RunCommitHooks runs those of the hooks that come before a commit of this index,
// as "git commit" would. It returns the message as they leave it.
func (x *Index) RunCommitHooks(ctx context.Context, hooks []string, message string) (string, error) {
	file := filepath.Join(x.dir, "COMMIT_EDITMSG")
	if err := os.WriteFile(file, []byte(message), 0o644); err != nil {
		return "", err
	}
	for _, hook := range [][]string{{"pre-commit"}, {"prepare-commit-msg", "--", file, "message"}, {"commit-msg", "--", file}} {
		if slices.Contains(hooks, hook[0]) {
			if err := x.repo.runHook(ctx, hook, "GIT_INDEX_FILE="+x.path()); err != nil {
				return "", err
			}
		}
	}
	edited, err := os.ReadFile(file)
	return strings.TrimSpace(string(edited)) + "\n", err
}

// RunPostCommit runs the post-commit hook, whose failure changes nothing.
func (r Repo) RunPostCommit(ctx context.Context) { _ = r.runHook(ctx, []string{"post-commit"}) }

func (r Repo) runHook(ctx context.Context, hook []string, env ...string) error {
	_, err := r.run(call{
		ctx: ctx, args: append([]string{"hook", "run", "--ignore-missing"}, hook...),
		env: append(env, "GIT_EDITOR=:"), hooks: true, lasting: true,
	})
	var failure *Error
	switch {
	case !errors.As(err, &failure):
		return err
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return &HookError{Words: strings.TrimSpace(failure.Words + "\n(it did not end in time)")}
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return &HookError{Words: failure.Words}
}
