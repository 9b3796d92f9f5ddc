package epicstate

import (
	"bytes"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/rogpeppe/go-internal/robustio"
)

// A buffer holds writes to an epic's folder that have not reached the disk, by
// the files' names in the folder.
type buffer struct{ files map[string]buffered }

type buffered struct {
	target       string // the file that the name leads to
	old, content []byte
}

// Buffered returns the epic with its writes held in memory, where its own reads
// see them, until Flush. So a commit can hold a task's records before the disk does.
func (e Epic) Buffered() Epic {
	e.buffer = &buffer{map[string]buffered{}}
	return e
}

// readFile reads a file of the epic's folder as its writes have left it.
func (e Epic) readFile(name string) ([]byte, error) {
	if file, held := e.held(name); held {
		return file.content, nil
	}
	return robustio.ReadFile(e.Path(name))
}

func (e Epic) held(name string) (file buffered, held bool) {
	if e.buffer != nil {
		file, held = e.buffer.files[name]
	}
	return file, held
}

func (e Epic) hold(name, target string, content []byte) {
	file, held := e.held(name)
	if !held {
		file.old, _ = os.ReadFile(target)
	}
	e.buffer.files[name] = buffered{target, file.old, content}
}

// Unflushed returns the held files by their paths from the root.
func (e Epic) Unflushed() map[string][]byte {
	files := map[string][]byte{}
	root, _ := filepath.EvalSymlinks(e.Root)
	for _, file := range e.buffer.files {
		if path, err := filepath.Rel(root, file.target); err == nil {
			files[filepath.ToSlash(path)] = file.content
		}
	}
	return files
}

// ErrEdited is the error of Flush if someone has edited a file since it was read.
// Nothing was written.
var ErrEdited = errors.New("one of the epic's files was edited meanwhile")

// Flush writes the held files.
func (e Epic) Flush() error {
	files := e.buffer.files
	if len(files) == 0 {
		return nil
	}
	for _, file := range files {
		if now, _ := os.ReadFile(file.target); !bytes.Equal(now, file.old) {
			return ErrEdited
		}
	}
	tmp, err := e.Runtime()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err == nil {
			err = replaceFile(files[name].target, tmp, files[name].content, true)
		}
	}
	return err
}
