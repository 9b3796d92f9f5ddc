package epicstate

import "epicloop/roles"

// Away returns the branch that has the epic's work, if another is checked out: that
// of an open run, or of a success whose tasks have not been merged into this one.
func (e Epic) Away(record *Record) string {
	branch, state := record.Checkout.Head.Branch, &record.State
	if branch == "" || e.Common == "" || !state.Open && state.Status != roles.Success {
		return ""
	}
	if here, err := e.Branch(); err != nil || here == branch {
		return ""
	}
	if state.Open {
		return branch
	}
	there, _ := e.FilesUnder("refs/heads/"+branch, e.Rel("handoffs")) // the branch may have been deleted
	for _, file := range there {
		if !exists(e.Root + "/" + file.Path) {
			return branch
		}
	}
	return ""
}

// OnBranch returns the epic with the files that a branch has, for reading only.
func (e Epic) OnBranch(branch string) Epic {
	files, _ := e.ReadFolder("refs/heads/"+branch, e.Rel()) // failing that, the work tree's are shown
	e = e.Buffered()
	for name, content := range files {
		e.buffer.files[name] = buffered{content: content}
	}
	return e
}

func (e Epic) isAway() bool {
	record, err := e.Load()
	return err == nil && e.Away(record) != ""
}
