package git

func stagedCall(tree string) call {
	return call{args: []string{"diff-index", "--cached", "-z", "--no-renames", tree, "--"}}
}

// Staged returns the user's index's version of each path where that is not the commit's.
func (r Repo) Staged(commit string) (map[string]File, error) {
	tree, err := r.treeOrEmpty(commit)
	if err != nil {
		return nil, err
	}
	out, err := r.run(stagedCall(tree))
	staged := map[string]File{}
	for _, change := range parseRaw(out) {
		staged[change.Path] = change.New
	}
	return staged, err
}

// Stage gives the user's index the new side of each change.
func (r Repo) Stage(changes []Change) error {
	r.awaitIndex()
	c := setCall(changes)
	c.lasting = true
	_, err := r.run(c)
	return err
}
