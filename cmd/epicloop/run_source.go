package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"unicode/utf8"

	"epicloop/epicstate"
	"epicloop/epicstate/tracker"
	"epicloop/internal/importer"
	"epicloop/internal/intake"
	"epicloop/roles"
	"epicloop/templates"
)

// An earlyError ends a run before any model is called.
type earlyError struct {
	error
	reason string // the result file's exit_reason
}

func (e earlyError) Unwrap() error { return e.error }

// A source is what --spec, --plan or --issue says that the epic is made of.
type source struct {
	spec     []byte
	imported *importer.Import
}

// readSource reads the source, and settles the slug.
func (f *runFlags) readSource(ctx context.Context, project epicstate.Project, tell func(string)) (src source, err error) {
	if f.slug != "" || f.spec != "" || f.plan != "" {
		if _, err := newEpic(f.slug); err != nil {
			return src, earlyError{err, "invalid_slug"}
		}
	}
	if err := project.RequireGit(); err != nil {
		return src, earlyError{err, "not_git_repo"}
	}
	switch {
	case f.spec != "":
		src.spec, err = readSpec(f.spec)
	case f.plan != "":
		if _, err := os.Stat(f.plan); err != nil {
			return src, earlyError{fmt.Errorf("the plan cannot be read: %w", err), "plan_not_found"}
		}
		if src.imported, err = importer.Read(f.plan, f.format); err != nil {
			err = earlyError{err, "invalid_plan"}
		}
	case f.issue != "":
		src.imported, f.slug, err = intake.ReadIssue(ctx, project, f.issue, f.label, f.slug, tell)
	case f.slug == "":
		var epic epicstate.Epic
		epic, err = project.Find("", "")
		f.slug = epic.Slug
	}
	return src, err
}

func readSpec(path string) ([]byte, error) {
	var spec []byte
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		spec, err = io.ReadAll(io.LimitReader(file, tracker.MaxBytes+1))
	}
	invalid := func(why string) error { return earlyError{fmt.Errorf("the spec %s %s", path, why), "invalid_spec"} }
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, earlyError{fmt.Errorf("there is no spec at %s", path), "spec_not_found"}
	case err != nil:
		return nil, invalid("cannot be read: " + err.Error())
	case len(spec) > tracker.MaxBytes:
		return nil, invalid("is over 16 MB")
	case len(bytes.TrimSpace(bytes.TrimPrefix(spec, []byte("\ufeff")))) == 0:
		return nil, invalid("is empty\nhint: describe the feature in it")
	case !utf8.Valid(spec) || bytes.IndexByte(spec, 0) >= 0:
		return nil, invalid("is not UTF-8 text\nhint: save it as UTF-8")
	}
	return spec, nil
}

// filesFor returns what the source adds to the epic, and sets the options that
// follow from it. Given again, the same source resumes its epic.
func (src source) filesFor(epic epicstate.Epic, f *runFlags, tell func(string)) (files map[string][]byte, err error) {
	options := &f.Request.Options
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
		if kept, _ := epic.Read(epicstate.SpecFile); !same(epicstate.SpecFile, src.spec) && (kept != nil || !options.FromSpec) {
			return nil, fmt.Errorf("%s exists, and was not made from this spec\nhint: choose another --slug, or leave out --spec to go on with it", epic.Rel())
		}
		return files, nil
	case imp != nil:
		options.Feature = f.plan != ""
		if f.plan != "" && epic.Exists() && len(imp.Docs) > 0 && same("docs/"+imp.Docs[0].Name, imp.Docs[0].Content) {
			return nil, nil
		}
		files, summary, err := intake.Files(epic, imp)
		if err == nil {
			for _, warning := range imp.Warnings {
				tell("Warning: " + warning)
			}
			tell(summary)
		}
		return files, err
	}
	if _, err := epic.Find(epic.Slug, ""); err != nil {
		return nil, err
	}
	// A fresh clone of an epic that came from a spec goes on as one.
	spec, _ := epic.Read(epicstate.SpecFile)
	if t, err := epic.Tracker(); err == nil && spec != nil && len(t.Plan.Tasks) == 0 && options.Mode == roles.ImplementationMode {
		options.Feature, options.FromSpec = true, true
	}
	return nil, nil
}
