package launch

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"epicloop/internal/git"
)

// trackedOutput is why a run does not start that would write over a file of the project's.
const trackedOutput = "tracked_output"

// ignoreOutputs hides from git the files in the work tree that the run itself
// writes: the result, and where its output is sent, as with nohup. They change
// during every turn, and would be taken for an agent's work.
func (l *Launch) ignoreOutputs(repo git.Repo) error {
	paths, err := redirections(repo)
	if err != nil {
		return err
	}
	if path, inside := within(repo.Root, l.Result); inside {
		paths = append(paths, path)
	}
	for _, path := range paths {
		if tracked, _ := repo.Run("ls-files", "--", ":(literal)"+path); tracked != "" {
			return earlyError{fmt.Errorf("%s is tracked by git, and this run would keep writing to it\nhint: use another file", path), trackedOutput}
		}
		if ignored, err := repo.Ignored(path); err != nil || len(ignored) > 0 {
			continue
		}
		if err := exclude(repo, path); err != nil {
			return fmt.Errorf("keep %s out of the commits: %w\nhint: use a file outside the work tree", path, err)
		}
		l.screen.Println(fmt.Sprintf("%s was added to .git/info/exclude, to keep this run's output out of its commits.", path))
	}
	return nil
}

// redirections lists the untracked files that are this process's standard output or error.
func redirections(repo git.Repo) ([]string, error) {
	var streams []os.FileInfo
	for _, stream := range []*os.File{os.Stdout, os.Stderr} {
		if info, err := stream.Stat(); err == nil && info.Mode().IsRegular() {
			streams = append(streams, info)
		}
	}
	if len(streams) == 0 {
		return nil, nil
	}
	untracked, err := repo.Run("ls-files", "-z", "--others", "--exclude-standard")
	return slices.DeleteFunc(strings.Split(untracked, "\x00"), func(path string) bool {
		info, err := os.Lstat(filepath.Join(repo.Root, path))
		return err != nil || !slices.ContainsFunc(streams, func(stream os.FileInfo) bool { return os.SameFile(stream, info) })
	}), err
}

// within returns git's path for a file, which need not exist yet, if it lies under root.
func within(root, file string) (path string, inside bool) {
	if file == "" {
		return "", false
	}
	if !filepath.IsAbs(file) {
		dir, _ := filepath.Abs(".")
		dir, _ = filepath.EvalSymlinks(dir)
		file = filepath.Join(dir, file)
	}
	if dir, err := filepath.EvalSymlinks(filepath.Dir(file)); err == nil {
		file = filepath.Join(dir, filepath.Base(file))
	}
	path, err := filepath.Rel(root, file)
	return filepath.ToSlash(path), err == nil && filepath.IsLocal(path)
}

func exclude(repo git.Repo, path string) error {
	if strings.ContainsAny(path, "\r\n") {
		return errors.New("git cannot ignore a name with a line break")
	}
	name := filepath.Join(repo.Common, "info", "exclude")
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	literal := strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, ` `, `\ `)
	_, err = fmt.Fprintf(file, "\n# The output of epicloop run\n/%s\n", literal.Replace(path))
	return errors.Join(err, file.Close())
}
