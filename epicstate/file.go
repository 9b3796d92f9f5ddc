package epicstate

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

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

// tmpPrefix starts the name of a file that is being written.
const tmpPrefix = ".tmp-"

// replaceFile writes in tmpDir and renames. The file keeps its mode.
func replaceFile(path, tmpDir string, content []byte, sync bool) error {
	err := tryReplace(path, tmpDir, content, sync)
	if errors.Is(err, fs.ErrNotExist) {
		return tryReplace(path, tmpDir, content, sync) // Sweep took the temporary file
	}
	return err
}

// Sweep removes the temporary files that killed processes left.
func (e Epic) Sweep() {
	dirs := []string{e.private(), e.private("inbox")}
	for _, name := range []string{e.Rel(".runtime"), path.Dir(sessionsFolder), sessionsFolder} {
		if dir, err := e.resolve(name); err == nil {
			dirs = append(dirs, dir)
		}
	}
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), tmpPrefix) {
				_ = os.Remove(filepath.Join(dir, entry.Name()))
			}
		}
	}
}

func tryReplace(path, tmpDir string, content []byte, sync bool) (err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	tmp, err := os.CreateTemp(tmpDir, tmpPrefix)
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

// Pretty returns a value as the indented JSON that people read.
func Pretty[T any](value T) ([]byte, error) {
	var out bytes.Buffer
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	err := enc.Encode(value)
	return out.Bytes(), err
}

// The formats of what this package stores as JSON.
const (
	// StateVersion is that of a run's record, journal and inbox.
	StateVersion = 2
	// Version is that of everything else: handoffs, validations and bindings.
	Version = 1
)

// A VersionError is a file that a later epicloop wrote.
type VersionError struct {
	Path    string
	Version int
}

func (e *VersionError) Error() string {
	return fmt.Sprintf("%s has format version %d, which is later than this epicloop reads\nhint: upgrade epicloop; the file was not changed", e.Path, e.Version)
}

// decode reads stored JSON. Version points at the value's version field, which is
// decoded even if a later format changed the types of others.
func decode[T any](content []byte, value *T, version *int) error {
	err := json.Unmarshal(content, value)
	switch {
	case *version > StateVersion:
		return &VersionError{Version: *version}
	case err == nil && *version == 0:
		return errors.New("it has no format version")
	}
	return err
}

// named adds a file's path to an error of decode.
func named(path string, err error) error {
	var later *VersionError
	switch {
	case errors.As(err, &later):
		later.Path = path
	case err != nil:
		return fmt.Errorf("%s is damaged: %w", path, err)
	}
	return err
}

// readJSON reads a file in the format Version.
func readJSON[T any](read func(string) ([]byte, error), path string, value *T, version *int) error {
	content, err := read(path)
	if err != nil {
		return err
	}
	if err = json.Unmarshal(content, value); *version > Version {
		err = &VersionError{Version: *version}
	}
	return named(path, err)
}

// saveTwice stores a value in the git directory as <name>.json, and a copy of
// it. The copy goes first, so that it is never older than what it stands in for.
func saveTwice[T any](e Epic, name string, value T) (content []byte, err error) {
	if content, err = json.Marshal(value); err != nil {
		return nil, err
	}
	if err := replaceFile(e.private(name+".copy.json"), e.private(), content, false); err != nil {
		return nil, err
	}
	return content, WriteFile(e.private(name+".json"), content)
}

// loadEither reads what saveTwice stored, or returns nil if there is nothing.
func loadEither[T any](e Epic, name string, parse func([]byte) (*T, error)) (*T, error) {
	var damage error
	for _, path := range e.bothCopies(name) {
		content, err := robustio.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		var value *T
		if err == nil {
			value, err = parse(content)
		}
		switch damage = named(path, err); {
		case err == nil:
			return value, nil
		case errors.As(err, new(*VersionError)):
			return nil, damage
		}
	}
	if damage != nil {
		return nil, fmt.Errorf("%w: %w\nhint: %s", ErrDamaged, damage, e.StartOver())
	}
	return nil, nil
}

func (e Epic) bothCopies(name string) []string {
	return []string{e.private(name + ".json"), e.private(name + ".copy.json")}
}
