package workspace

import (
	"errors"
	"os"
	"path/filepath"
)

// ShelvingSteps returns the states through which the shelving of T1 passes, each
// as a function that leads there from the start. Path is one of the task's files.
func (w *Workspace) ShelvingSteps(path string) map[string]func() error {
	begin := func() error { return w.beginShelving("T1", 1) }
	takeBack := func() error {
		err := begin()
		backErr := w.takeBack(w.Shelving.Result.Name)
		return errors.Join(err, backErr)
	}
	save := func() error {
		_, err := w.Save("T1")
		return err
	}
	return map[string]func() error{
		"the ref is made":       func() error { return errors.Join(save(), os.Remove(w.store.keptPath("T1/1"))) },
		"the work is saved":     save,
		"the shelving is noted": begin,
		"a file is aside":       func() error { return errors.Join(begin(), w.PutAside(path)) },
		"a file is gone": func() error {
			err := begin()
			_, asideErr := w.moveAside(swap{path: path, from: w.files[path].now})
			return errors.Join(err, asideErr)
		},
		"the files are back": takeBack,
		"the tree is seen":   func() error { return errors.Join(takeBack(), w.look(Person, true)) },
	}
}

// PutAside takes the first step of replacing a file, and no other.
func (w *Workspace) PutAside(path string) error {
	aside := filepath.Join(w.asideDir(), path)
	return errors.Join(os.MkdirAll(filepath.Dir(aside), 0o700), move(w.path(path), aside))
}
