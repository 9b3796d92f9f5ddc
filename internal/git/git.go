// Package git runs the user's git, and holds no policy. It never rewrites
// history and writes no file of a work tree, which is package workspace's job.
package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"epicloop/internal/proc"
)

// A Repo is one work tree of a repository. All paths are absolute.
type Repo struct {
	Root   string `json:"root"`
	Dir    string `json:"dir"`    // this work tree's git directory
	Common string `json:"common"` // the directory that all work trees share
}

// Open finds the work tree that holds dir.
func Open(dir string) (Repo, error) {
	out, err := Repo{Root: dir}.Run("rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir")
	if err != nil {
		return Repo{}, err
	}
	paths := strings.Split(out, "\n")
	if len(paths) != 3 {
		return Repo{}, fmt.Errorf("git rev-parse gave %q\nhint: epicloop needs git 2.38 or later", out)
	}
	return Repo{filepath.Clean(paths[0]), filepath.Clean(paths[1]), filepath.Clean(paths[2])}, nil
}

// An Error is a failed git command, in git's own words.
type Error struct {
	Command string
	Code    int // the exit code; -1 if git did not start or was killed
	Words   string
}

func (e *Error) Error() string { return fmt.Sprintf("git %s: %s", e.Command, e.Words) }

// saidNo reports whether git left with 1, which is an answer and not a failure.
func saidNo(err error) bool {
	var failure *Error
	return errors.As(err, &failure) && failure.Code == 1
}

// Run runs git at the root, with no repository hooks, and returns its output
// less the last line end.
func (r Repo) Run(args ...string) (string, error) { return r.run(call{args: args}) }

// RunHooked is Run with the repository's hooks, for as long as ctx lasts.
func (r Repo) RunHooked(ctx context.Context, args ...string) (string, error) {
	return r.run(call{ctx: ctx, args: args, hooks: true})
}

// RunUnhooked is Run for as long as ctx lasts.
func (r Repo) RunUnhooked(ctx context.Context, args ...string) (string, error) {
	return r.run(call{ctx: ctx, args: args})
}

type call struct {
	ctx    context.Context
	args   []string
	config []string // as NAME=VALUE
	env    []string
	dir    string // if not the root
	stdin  string
	stdout io.Writer // if set, it gets the output
	hooks  bool
	// lasting is true for a command whose effect would matter even after this
	// process was killed: one that moves a ref, or writes the index or work tree.
	lasting bool
}

// program is looked up once, since a step runs it many times. If it is not found,
// each run says so.
var program = sync.OnceValue(func() string {
	if path, err := exec.LookPath("git"); err == nil {
		return path
	}
	return "git"
})

func (r Repo) run(c call) (string, error) {
	args := []string{"-c", "core.quotePath=false", "-c", "maintenance.auto=false"}
	for _, setting := range c.config {
		args = append(args, "-c", setting)
	}
	if !c.hooks {
		args = append(args, r.withoutHooks(c.args[0])...)
	}
	if c.ctx == nil {
		c.ctx = context.Background()
	}
	// Shielded, because a git that is killed leaves its lock behind.
	cmd := proc.Shielded(c.ctx, program(), append(args, c.args...)...)
	var stdout bytes.Buffer
	stderr := proc.NewTail(16 << 10)
	cmd.Dir, cmd.Stdout, cmd.Stderr = cmp.Or(c.dir, r.Root), &stdout, stderr
	cmd.Env = slices.Concat(os.Environ(), []string{"GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0", falseVariable + "=false"}, c.env)
	if c.stdout != nil {
		cmd.Stdout = c.stdout
	}
	var err error
	if c.lasting {
		err = proc.RunMarked(cmd, r.marks(), c.stdin)
	} else {
		if c.stdin != "" {
			cmd.Stdin = strings.NewReader(c.stdin)
		}
		err = runWhole(cmd, c.hooks)
	}
	out := strings.TrimSuffix(stdout.String(), "\n")
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return out, nil
	}
	failure := &Error{Command: c.args[0], Code: -1, Words: cmp.Or(strings.TrimSpace(stderr.String()), strings.TrimSpace(out), err.Error())}
	if cmd.ProcessState != nil {
		failure.Code = cmd.ProcessState.ExitCode()
	}
	return out, failure
}

// runWhole runs git and reads its output to the end, however busy the machine is.
// Left to itself, cmd gives up on that a moment after git has exited, which is right
// only where a hook may have left something behind that holds the pipe.
func runWhole(cmd *exec.Cmd, hooks bool) error {
	if hooks {
		return cmd.Run()
	}
	to := cmd.Stdout
	cmd.Stdout = nil
	from, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	if _, err = io.Copy(to, from); err != nil {
		_ = from.Close() // so that git ends
	}
	return cmp.Or(err, cmd.Wait())
}

func (r Repo) marks() string { return filepath.Join(r.Dir, "epicloop", ".running") }

// AwaitOrphans waits for a git that a killed process left at work in this work
// tree, such as a commit in its hooks. One that has run past limit is stopped.
func (r Repo) AwaitOrphans(ctx context.Context, limit time.Duration) error {
	return proc.AwaitMarked(ctx, r.marks(), limit)
}

// Head is where a work tree stands.
type Head struct {
	Commit string `json:"commit,omitempty"` // empty before the first commit
	Branch string `json:"branch,omitempty"` // empty if HEAD is detached
}

// Head returns the current commit and branch. It starts git only where the branch
// has no file of its own, as when it is packed.
func (r Repo) Head() (Head, error) {
	if branch := r.branchInFile(); branch != "" {
		content, _ := os.ReadFile(filepath.Join(r.Common, "refs", "heads", filepath.FromSlash(branch)))
		if id := strings.TrimSpace(string(content)); (len(id) == 40 || len(id) == 64) && strings.Trim(id, "0123456789abcdef") == "" {
			return Head{Commit: id, Branch: branch}, nil
		}
	}
	out, err := r.Run("rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--")
	if err != nil {
		branch, unbornErr := r.Run("symbolic-ref", "--short", "HEAD")
		if unbornErr != nil {
			return Head{}, err
		}
		return Head{Branch: branch}, nil
	}
	lines := strings.Split(out, "\n")
	head := Head{Commit: lines[0]}
	if branch, ok := strings.CutPrefix(lines[1], "refs/heads/"); ok {
		head.Branch = branch
	}
	return head, nil
}

// Branch returns the branch that is checked out, or "" if HEAD is detached. It
// starts git only where the HEAD file does not say, as with reftable.
func (r Repo) Branch() (string, error) {
	if branch := r.branchInFile(); branch != "" {
		return branch, nil
	}
	head, err := r.Head()
	return head.Branch, err
}

// branchInFile returns the branch that the HEAD file names, or "".
func (r Repo) branchInFile() string {
	content, _ := os.ReadFile(filepath.Join(r.Dir, "HEAD"))
	if branch, ok := strings.CutPrefix(strings.TrimSpace(string(content)), "ref: refs/heads/"); ok && r.Dir != "" && branch != ".invalid" {
		return branch
	}
	return ""
}

// Resolve returns the object that a name stands for, or "".
func (r Repo) Resolve(name string) string {
	id, err := r.Run("rev-parse", "--quiet", "--verify", "--end-of-options", name)
	if err != nil {
		return ""
	}
	return id
}

// ForkPoint returns the commit at which the current branch left the default one,
// or "" if it has not.
func (r Repo) ForkPoint() string {
	for _, name := range []string{"refs/remotes/origin/HEAD", "refs/heads/main", "refs/heads/master"} {
		if fork, err := r.Run("merge-base", "HEAD", name); err == nil && fork != r.Resolve("HEAD") {
			return fork
		}
	}
	return ""
}

// Contains reports whether ancestor is in the history of commit.
func (r Repo) Contains(commit, ancestor string) bool {
	_, err := r.Run("merge-base", "--is-ancestor", ancestor, commit)
	return err == nil
}

// Ignored returns those of the untracked paths that git ignores.
func (r Repo) Ignored(paths ...string) ([]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	// Without "./", a name that starts with a colon would be read as a pattern.
	out, err := r.run(call{args: []string{"check-ignore", "-z", "--stdin"}, stdin: "./" + strings.Join(paths, "\x00./")})
	if saidNo(err) {
		return nil, nil
	}
	ignored := fields(out)
	for i, path := range ignored {
		ignored[i] = strings.TrimPrefix(path, "./")
	}
	return ignored, err
}

// Identity fails, in git's words, if git would not know who commits.
func (r Repo) Identity() error {
	_, err := r.Run("var", "GIT_COMMITTER_IDENT")
	return err
}

// fields splits output that ends each item with a NUL.
func fields(out string) []string {
	if out == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(out, "\x00"), "\x00")
}

// IsDefault reports whether a branch is the repository's default one, which work
// should stay off. So is "", a detached HEAD, as CI checks out.
func (r Repo) IsDefault(branch string) bool {
	remote, _ := r.Run("symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD")
	configured, _ := r.Run("config", "init.defaultBranch")
	return slices.Contains([]string{"", "main", "master", strings.TrimPrefix(remote, "origin/"), configured}, branch)
}
