package workspace

import (
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// IgnoredPaths lists the files and folders that git ignores, apart from the epics' own.
func (w *Workspace) IgnoredPaths() ([]string, error) {
	out, err := w.Run("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory", "--no-empty-directory")
	return slices.DeleteFunc(strings.Split(out, "\x00"), func(name string) bool {
		return name == "" || strings.HasPrefix(name, w.store.SkipRoot+"/")
	}), err
}

// WithIgnored returns Tree with those of some ignored paths' files that were written
// after a time. It leaves out caches, installs and any folder of many new files.
func (w *Workspace) WithIgnored(ignored []string, after time.Time) (string, error) {
	const mostFiles, mostBytes = 500, 20 << 20
	skipped := func(name string) bool {
		return slices.Contains([]string{"node_modules", ".venv", "venv", ".git"}, name) || strings.Contains(name, "cache")
	}
	var recent []string
	for _, top := range ignored {
		var found []string
		var size int64
		_ = filepath.WalkDir(w.path(top), func(file string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() && skipped(entry.Name()) {
				return fs.SkipDir
			}
			if info, err := entry.Info(); err == nil && info.Mode().IsRegular() && !info.ModTime().Before(after) {
				rel, _ := filepath.Rel(w.Root, file)
				found, size = append(found, path.Clean(filepath.ToSlash(rel))), size+info.Size()
			}
			if len(found) > mostFiles || size > mostBytes {
				found = nil
				return fs.SkipAll
			}
			return nil
		})
		recent = append(recent, found...)
	}
	if len(recent) == 0 {
		return w.Tree, nil
	}
	index, err := w.IndexOf(w.Tree, "")
	if err != nil {
		return "", err
	}
	defer index.Close()
	if err := index.Add(recent); err != nil {
		return "", err
	}
	return index.Write()
}
