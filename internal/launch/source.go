package launch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"epicloop/epicstate"
	"epicloop/internal/importer"
	"epicloop/internal/intake"
	"epicloop/roles"
	"epicloop/templates"
)

// A source is what --spec, --plan or --issue says that the epic is made of.
type source struct {
	spec     []byte
	imported *importer.Import
}

// readSource reads the source, and settles the slug.
func (l *Launch) readSource(ctx context.Context, project epicstate.Project) (src source, err error) {
	if l.Slug == "" && l.Spec+l.Plan != "" {
		return src, earlyError{UsageError("a new epic needs a name\nhint: pass --slug, such as --slug user-login"), "invalid_slug"}
	}
	if err := epicstate.CheckSlug(l.Slug); err != nil && l.Slug != "" {
		return src, earlyError{UsageError(err.Error()), "invalid_slug"}
	}
	if err := project.RequireGit(); err != nil {
		return src, earlyError{err, "not_git_repo"}
	}
	switch {
	case l.Spec != "":
		src.spec, err = readSpec(l.Spec)
	case l.Plan != "":
		if _, err := os.Stat(l.Plan); err != nil {
			return src, earlyError{fmt.Errorf("the plan cannot be read: %w", err), "plan_not_found"}
		}
		if src.imported, err = importer.Read(l.Plan, l.Format); err != nil {
			err = earlyError{err, "invalid_plan"}
		}
	case l.Issue != "":
		src.imported, l.Slug, err = intake.ReadIssue(ctx, project, l.Issue, l.Label, l.Slug, l.screen.Println)
	case l.Slug == "":
		var epic epicstate.Epic
		epic, err = project.Find("", "")
		l.Slug = epic.Slug
	}
	return src, err
}

func readSpec(path string) ([]byte, error) {
	spec, err := importer.ReadText(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, earlyError{fmt.Errorf("there is no spec at %s", path), "spec_not_found"}
	case err != nil:
		return nil, earlyError{err, "invalid_spec"}
	case len(bytes.TrimSpace(bytes.TrimPrefix(spec, []byte("\ufeff")))) == 0:
		return nil, earlyError{fmt.Errorf("the spec %s is empty\nhint: describe the feature in it", path), "invalid_spec"}
	}
	return spec, nil
}

// filesFor returns what the source adds to the epic, and sets the options that
// follow from it. Given again, the same source resumes its epic.
func (l *Launch) filesFor(epic epicstate.Epic, src source) (files map[string][]byte, err error) {
	options := &l.Request.Options
	same := func(name string, content []byte) bool {
		kept, _ := epic.Read(name)
		lf := func(text []byte) []byte { return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")) } // as git may check it out
		return bytes.Equal(lf(kept), lf(content))
	}
	switch imp := src.imported; {
	case src.spec != nil:
		options.Feature, options.FromSpec = true, true
		files = map[string][]byte{epicstate.SpecFile: src.spec}
		if !epic.Exists() {
			scaffold, err := templates.Scaffold(epic.Slug, "")
			files[epicstate.TrackerFile] = scaffold[epicstate.TrackerFile]
			return files, err
		}
		t, err := epic.Tracker()
		options.FromSpec = err != nil || len(t.Plan.Tasks) == 0
		// A spec that led the explorer nowhere may be mended.
		record, _ := epic.Load()
		kept, _ := epic.Read(epicstate.SpecFile)
		replaceable := options.FromSpec && (kept == nil || record != nil && record.State.Stage == roles.Exploring)
		if !replaceable && !same(epicstate.SpecFile, src.spec) {
			return nil, fmt.Errorf("%s exists, and was not made from this spec\nhint: choose another --slug, or leave out --spec to go on with it", epic.Rel())
		}
		return files, nil
	case imp != nil:
		options.Feature = l.Plan != ""
		if l.Plan != "" && epic.Exists() && len(imp.Docs) > 0 && same("docs/"+imp.Docs[0].Name, imp.Docs[0].Content) {
			return nil, nil
		}
		files, summary, err := intake.Files(epic, imp)
		if err == nil {
			for _, warning := range imp.Warnings {
				l.screen.Println("Warning: " + warning)
			}
			l.screen.Println(summary.String())
			l.doubtful = l.Plan != "" && len(imp.Warnings) > 0
		}
		return files, err
	}
	if _, err := epic.Find(epic.Slug, ""); err != nil {
		return nil, err
	}
	// A fresh clone of an epic that came from a spec goes on as one.
	if spec, _ := epic.Read(epicstate.SpecFile); spec != nil && options.Mode == roles.ImplementationMode {
		if t, err := epic.Tracker(); err == nil && len(t.Plan.Tasks) == 0 {
			options.Feature, options.FromSpec = true, true
		}
	}
	return nil, nil
}

// write puts the files that filesFor chose in the epic's folder.
func (src source) write(epic epicstate.Epic, files map[string][]byte) error {
	switch {
	case files == nil:
		return nil
	case src.imported != nil:
		return intake.Write(epic, src.imported.Plan.Title, files)
	case epic.Exists():
		return epic.Write(epicstate.SpecFile, src.spec)
	}
	// The scaffold's own tracker proposes the project's check.
	return intake.Write(epic, "", map[string][]byte{epicstate.SpecFile: src.spec})
}
