package installs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"epicloop/internal/git"
)

// An ignored folder with more than this is taken for data or a cache, and not copied.
const (
	mostOutputFiles = 5000
	mostOutputBytes = 100 << 20
)

// CopyOutput copies the files that git ignores in the work tree from, such as a
// build's output, to the work tree to. It leaves out installs, caches, and names
// that begin with a dot, which hold settings and secrets. It replaces nothing, and
// the copies keep their times, so a build tool takes them for older than their sources.
func CopyOutput(from git.Repo, to string) error {
	listed, err := from.Run("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory", "--no-empty-directory")
	for top := range strings.SplitSeq(listed, "\x00") {
		if top == "" || strings.Contains("/"+top, "/.") || !exists(to, filepath.Dir(filepath.Clean(top))) {
			continue
		}
		for _, name := range outputIn(from.Root, top) {
			if target := filepath.Join(to, name); !exists(target) {
				err = errors.Join(err, os.MkdirAll(filepath.Dir(target), 0o755), copyFile(filepath.Join(from.Root, name), target))
			}
		}
	}
	return err
}

// outputIn lists the files of one ignored path, or none if they are too many.
func outputIn(root, top string) (names []string) {
	var size int64
	_ = fs.WalkDir(os.DirFS(root), strings.TrimSuffix(top, "/"), func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // what cannot be read is left out
		}
		hidden := strings.HasPrefix(entry.Name(), ".")
		if entry.IsDir() && (hidden || strings.HasSuffix(strings.Trim(entry.Name(), "_"), "cache") || isInstall(filepath.Join(root, name))) {
			return fs.SkipDir
		}
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() && !hidden {
			names, size = append(names, name), size+info.Size()
		}
		if len(names) > mostOutputFiles || size > mostOutputBytes {
			names = nil
			return fs.SkipAll
		}
		return nil
	})
	return names
}
