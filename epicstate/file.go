package epicstate

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/rogpeppe/go-internal/robustio"
)

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// WriteFile replaces a file, whole or not at all, and makes its folder.
func WriteFile(path string, content []byte) error {
	return replaceFile(path, filepath.Dir(path), content, true)
}

// replaceFile writes in tmpDir and renames. The file keeps its mode.
func replaceFile(path, tmpDir string, content []byte, sync bool) (err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	tmp, err := os.CreateTemp(tmpDir, ".tmp-")
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			_ = os.Remove(tmp.Name())
			err = fmt.Errorf("write %s: %w", path, err)
		}
	}()
	mode := fs.FileMode(0o644)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	_, err = tmp.Write(content)
	if sync && err == nil {
		err = tmp.Sync()
	}
	if err = errors.Join(err, tmp.Chmod(mode), tmp.Close()); err != nil {
		return err
	}
	return robustio.Rename(tmp.Name(), path)
}

// Pretty returns a value as the indented JSON that people read in diffs.
func Pretty[T any](value T) ([]byte, error) {
	var out bytes.Buffer
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	err := enc.Encode(value)
	return out.Bytes(), err
}

// Version is the format of everything that this package stores as JSON.
const Version = 1

// A VersionError is a file that a later epicloop wrote.
type VersionError struct {
	Path    string
	Version int
}

func (e *VersionError) Error() string {
	return fmt.Sprintf("%s has format version %d, and this epicloop reads only up to %d\nhint: upgrade epicloop; the file was not changed", e.Path, e.Version, Version)
}

// readJSON reads a stored file. version points at the value's version field,
// which is decoded even if a later format changed the types of others.
func readJSON[T any](path string, value *T, version *int) error {
	content, err := robustio.ReadFile(path)
	if err != nil {
		return err
	}
	err = json.Unmarshal(content, value)
	switch {
	case *version > Version:
		return &VersionError{path, *version}
	case err != nil:
		return fmt.Errorf("%s is damaged: %w", path, err)
	}
	return nil
}
