// Package importer reads the task lists of other tools as an epic's plan. It
// writes nothing.
package importer

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"epicloop/epicstate/tracker"
	"epicloop/internal/prose"
	"epicloop/internal/spell"
	"epicloop/roles"
)

// The names of the formats.
const (
	SpecKit    = "spec-kit"
	Kiro       = "kiro"
	OpenSpec   = "openspec"
	Ralph      = "ralph"
	TaskMaster = "taskmaster"
	TaskForge  = "taskforge"
	Ralphex    = "ralphex"
	ClaudePlan = "claude-plan"
	Checklist  = "checklist"
	Tracker    = "epicloop"
)

// An Import is an epic that is ready to be written.
type Import struct {
	Format string
	// Plan is what tracker.Parse reads from tracker.Render. Its title may be empty.
	Plan roles.Plan
	// Docs are for the epic's docs folder, the source first.
	Docs []Doc
	// Warnings name whatever was dropped, changed or decided.
	Warnings []string
}

type format struct {
	name string
	read func(*Import, *source) error
	docs string // globs for the files worth keeping, from the source's folder
}

func formats() []format {
	return []format{
		{SpecKit, markdown(findSpecKit), "spec.md plan.md research.md data-model.md quickstart.md contracts/*"},
		{Kiro, markdown(findBoxes), "requirements.md bugfix.md design.md"},
		{OpenSpec, markdown(findBoxes), "proposal.md design.md specs/*/spec.md"},
		{Ralph, readRalph, "progress.txt"},
		{TaskMaster, readTaskMaster, "../docs/prd.txt ../docs/prd.md"},
		{TaskForge, readTaskForge, taskForgeState},
		{Ralphex, markdown(findRalphex), ""},
		{ClaudePlan, markdown(findAny), ""},
		{Checklist, markdown(findBoxes), ""},
		{Tracker, readTracker, "state-of-epic.md implementation-log.md decision-log.md risk-register.md docs/*.md"},
	}
}

// markdown makes a reader for a format whose tasks are the headings and items that find returns.
func markdown(find func(*Import, *outline) ([]*heading, []*box)) func(*Import, *source) error {
	return func(imp *Import, s *source) error {
		doc, err := s.outline()
		if err != nil {
			return err
		}
		steps, items := find(imp, doc)
		if err := cmp.Or(imp.readTasks(doc, steps, items), imp.readSections(doc)); err != nil {
			return fmt.Errorf("%s: %w", s.path, err)
		}
		return nil
	}
}

// Formats returns the names that Read takes.
func Formats() (names []string) {
	for _, f := range formats() {
		names = append(names, f.name)
	}
	return names
}

// Read imports the file at path. An empty format is recognised from the file.
// "taskmaster:TAG" reads one tag of a Task Master file.
func Read(path, format string) (*Import, error) {
	name, tag, _ := strings.Cut(format, ":")
	name = strings.Replace(strings.ToLower(name), "epic-loop", Tracker, 1)
	if format != "" && (!slices.Contains(Formats(), name) || (tag != "" && name != TaskMaster)) {
		hint := "the formats are " + strings.Join(Formats(), ", ")
		if near := spell.Nearest(name, Formats()); near != "" {
			hint = fmt.Sprintf("did you mean %q?", near)
		}
		return nil, fmt.Errorf("unknown format %q\nhint: %s", format, hint)
	}
	s, err := load(path)
	if err == nil && len(bytes.TrimSpace(s.text)) == 0 {
		err = fmt.Errorf("%s: no tasks: the file is empty", path)
	} else if err == nil && name == "" {
		name, err = s.recognise()
	}
	if err != nil {
		return nil, err
	}
	s.tag = tag
	f, imp := formats()[slices.Index(Formats(), name)], &Import{Format: name}
	if err := f.read(imp, s); err != nil {
		return nil, err
	}
	if len(imp.Plan.Tasks) == 0 {
		return nil, s.noTasks(name)
	}
	imp.Keep(filepath.Base(path), s.raw)
	imp.keepBeside(path, f.docs)
	if err := imp.Settle(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if s.doc == nil {
		imp.accountJSON(s)
	} else if name != Tracker {
		imp.account(s.doc)
	}
	return imp, nil
}

// A source is a file that is being imported.
type source struct {
	path, tag string
	raw       []byte
	text      []byte   // without a byte-order mark, and with LF line ends
	doc       *outline // once it has been parsed
}

func load(path string) (*source, error) {
	raw, err := ReadText(path)
	if err != nil {
		return nil, err
	}
	return &source{path: path, raw: raw, text: []byte(plainLines(strings.TrimPrefix(string(raw), "\ufeff")))}, nil
}

// ReadText reads a plan or a spec, which must be UTF-8 and no larger than a tracker.
func ReadText(path string) ([]byte, error) {
	raw, err := readLimited(path)
	if err == nil && (!utf8.Valid(raw) || bytes.IndexByte(raw, 0) >= 0) {
		return nil, fmt.Errorf("%s: the file is not UTF-8 text\nhint: save it as UTF-8", path)
	}
	return raw, err
}

func readLimited(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s is a folder\nhint: name a file, such as tasks.md or spec.md", path)
	}
	raw, err := io.ReadAll(io.LimitReader(file, tracker.MaxBytes+1))
	if len(raw) > tracker.MaxBytes {
		return nil, fmt.Errorf("%s: the file is larger than %d MB", path, tracker.MaxBytes>>20)
	}
	return raw, err
}

// plainLines gives text LF line ends, and drops the control characters that a
// terminal would obey.
func plainLines(text string) string {
	return prose.Clean(colourCode().ReplaceAllString(text, ""), -1, nil)
}

var colourCode = pattern(`\x1b\[[\d;]*m`)

// refuse says why the work is in no shape that can be read, and what can read it.
func (s *source) refuse(cause string) error {
	return fmt.Errorf("%s: no tasks: %s\nhint: \"epicloop run --slug NAME --spec FILE\" has a model read the file and plan the work", s.path, cause)
}

func (s *source) noTasks(format string) error {
	switch {
	case s.doc == nil, format == Tracker:
		return s.refuse("read as " + format + ", its list of tasks is empty or missing")
	case format == Ralphex:
		return s.refuse("it has no heading such as \"### Task 1: title\"; --format checklist takes checkboxes as the tasks")
	case format != ClaudePlan && len(s.doc.stepHeadings()) > 0:
		return s.refuse("it has no checkboxes; --format claude-plan takes its headings as the tasks")
	case len(s.doc.boxes) > 0:
		return s.refuse("its checkboxes say when the work is done, not what it is; --format checklist takes them as the tasks")
	case bytes.Contains(s.text, []byte("[ ]")), bytes.Contains(s.text, []byte("[x]")):
		return s.refuse("its checkboxes are in code, comments, quotations or tables, or lack a bullet")
	}
	return s.refuse("it has no checkboxes, no headings such as \"Step 1\" and no numbered list of steps")
}

func readTracker(imp *Import, s *source) error {
	t, err := tracker.Parse(s.path, s.text)
	if err != nil {
		return err
	}
	imp.Plan = t.Plan
	for _, problem := range t.Warnings {
		imp.Warn("line %d: %s", problem.Line, problem.Text)
	}
	return nil
}
