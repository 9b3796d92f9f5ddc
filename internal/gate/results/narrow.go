package results

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
)

// A Selection narrows a check to some of its tests; an id with no name stands
// for its whole suite. The command stays as it is, with its flags and its other
// steps, and its runners leave out the rest. An empty selection leaves out nothing.
//
// More may run than is selected: a whole function in Go and pytest, a whole file
// in JavaScript, like names in cargo, and all the tests of other runners. Judge
// a narrowed run by its tests, since a demand for coverage may fail it.
type Selection []ID

// Select returns the selection that runs these tests.
func Select(tests []Test) Selection {
	var only Selection
	seen := map[ID]bool{}
	for _, t := range tests {
		if id := familyOf(t); !seen[id] {
			seen[id] = true
			only = append(only, id)
		}
	}
	return only
}

// InFiles returns the run's tests that are in one of the files.
func (r Run) InFiles(files ...string) []Test {
	wanted := map[string]bool{}
	for _, file := range files {
		wanted[file] = true
	}
	var tests []Test
	for t := range r.Tests() {
		if wanted[t.File] {
			tests = append(tests, t)
		}
	}
	return tests
}

// selectionFile, in a collector's folder, maps each runner to its wanted suites.
const selectionFile = "only.json"

// wanted maps the absolute paths of suites to their functions, among which ""
// stands for all. It is nil if the run is not narrowed.
type wanted map[string][]string

func (s Selection) encode(root string) []byte {
	all := map[Runner]wanted{}
	for _, id := range s {
		if all[id.Runner] == nil {
			all[id.Runner] = wanted{}
		}
		suite := filepath.Join(root, id.Suite)
		all[id.Runner][suite] = append(all[id.Runner][suite], id.Name)
	}
	content, _ := json.Marshal(all) // maps of strings cannot fail
	return content
}

func (s shim) wanted(runner Runner) wanted {
	var all map[Runner]wanted
	content, err := os.ReadFile(filepath.Join(s.folder, selectionFile))
	switch {
	case err != nil || json.Unmarshal(content, &all) != nil:
		return nil
	case all[runner] == nil:
		return wanted{}
	}
	return all[runner]
}

// whole reports whether all the tests of a suite are wanted.
func (w wanted) whole(suite string) bool { return slices.Contains(w[suite], "") }
