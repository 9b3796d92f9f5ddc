package gate

import (
	"bytes"
	"fmt"
	"io"
	"os"

	"epicloop/internal/gate/scan"
	"epicloop/internal/git"
	"epicloop/internal/secret"
	"epicloop/roles"
)

// patchBytes is the largest diff that is scanned.
const patchBytes = 32 << 20

// A Diff is the change between two trees of a repository.
type Diff struct {
	From, To string
	Patch    []byte
	whole    bool
}

// ReadDiff asks git for a diff, less the paths that the skip globs match.
func ReadDiff(repo git.Repo, from, to string, skip []string) (Diff, error) {
	patch, whole, err := repo.Patch(from, to, skip, patchBytes)
	return Diff{From: from, To: to, Patch: patch, whole: whole}, err
}

// Scan scans the diff, whose new side must be checked out at root. A diff that
// cannot be scanned is itself a blocking finding, never a clean result.
func (d Diff) Scan(root string, checks []roles.Check) roles.Scan {
	unscanned := func(why string) roles.Scan {
		return roles.Scan{Findings: []roles.Finding{{ID: "not-scanned", Rule: "not-scanned", Blocking: true, Text: "the diff was not scanned: " + why}}}
	}
	if !d.whole {
		return unscanned("it is over 32 MB")
	}
	in := scan.Input{Patch: bytes.NewReader(d.Patch), Read: func(path string) []byte { return ReadFile(root, path, 4<<20) }}
	for _, check := range checks {
		if check.Source != roles.CoverageCheck {
			in.Commands = append(in.Commands, check.Command)
		}
	}
	findings, err := scan.Diff(in)
	if err != nil {
		return unscanned(secret.Redact(err.Error()))
	}
	return roles.Scan{Findings: findings}
}

// NestedRepositories finds the folders that a change makes repositories of their
// own without declaring them as submodules. A commit would hold none of their files.
func NestedRepositories(changes []git.Change) []roles.Finding {
	var findings []roles.Finding
	for _, c := range changes {
		if c.Path == ".gitmodules" {
			return nil
		}
		if c.New.IsSubmodule() && !c.Old.IsSubmodule() {
			findings = append(findings, roles.Finding{
				ID: fmt.Sprintf("nested-repository-%d", len(findings)+1), Rule: "nested-repository", Blocking: true, File: c.Path,
				Text: "has a .git of its own, so none of its files would be committed",
			})
		}
	}
	return findings
}

// ChangesTests reports whether the diff adds or edits tests.
func (d Diff) ChangesTests() bool { return scan.ChangesTests(bytes.NewReader(d.Patch)) }

// TestsAdded returns the tests that the diff adds, less those that it removes.
func (d Diff) TestsAdded() int { return scan.CountTests(bytes.NewReader(d.Patch)) }

// ReadFile returns the start of a regular file that a model or a tracker
// named, or nil. Neither ".." nor a link leads it outside root.
func ReadFile(root, path string, limit int64) []byte {
	dir, err := os.OpenRoot(root)
	if err != nil {
		return nil
	}
	defer dir.Close()
	if info, err := dir.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := dir.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	content, _ := io.ReadAll(io.LimitReader(file, limit))
	return content
}
