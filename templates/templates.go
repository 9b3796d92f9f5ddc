// Package templates holds the prompts and scaffolds, as Markdown with front
// matter. A file of the same name under .epic-loop/templates takes the place of
// a built-in one, and further files there add reviewers and guides.
package templates

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"go.yaml.in/yaml/v3"

	"epicloop/epicstate/tracker"
	"epicloop/internal/prose"
	"epicloop/internal/secret"
	"epicloop/internal/spell"
)

//go:embed prompts reviewers guides scaffold
var builtin embed.FS

// The folders of templates that apply only when their front matter says so.
const (
	Reviewers = "reviewers"
	Guides    = "guides"
)

// A Set is the built-in templates, overridden by those of a project.
type Set struct {
	Dir string // the project's .epic-loop/templates; it need not exist
}

// A Template is one parsed file.
type Template struct {
	Name        string `yaml:"-"` // without folder or extension
	Description string `yaml:"description"`
	When        When   `yaml:"when"`
	text        *template.Template
}

// Load reads a template, such as "techlead" or "reviewers/qa".
func (s Set) Load(name string) (*Template, error) {
	file := filepath.Join(s.Dir, filepath.FromSlash(name)+".md")
	src, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		file = name + ".md"
		if !strings.Contains(name, "/") {
			file = "prompts/" + file
		}
		src, err = builtin.ReadFile(file)
	}
	if err != nil {
		return nil, err
	}
	t := &Template{Name: path.Base(name)}
	if err := t.parse(file, src); err != nil {
		return nil, fmt.Errorf("%s: %w\nhint: mend the template, or delete it", file, err)
	}
	return t, nil
}

func (t *Template) parse(file string, src []byte) error {
	front, body, err := tracker.Split(src)
	if err != nil {
		return err
	}
	dec := yaml.NewDecoder(bytes.NewReader(front))
	dec.KnownFields(true)
	if err := dec.Decode(t); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	text := strings.TrimSpace(strings.ReplaceAll(string(body), "\r\n", "\n"))
	t.text, err = template.New(file).Funcs(template.FuncMap{"fence": prose.Fence, "fenceRest": fenceRest, "join": strings.Join}).Parse(text)
	return err
}

// List reads all the templates of a folder, in the order of their names.
func (s Set) List(folder string) ([]*Template, error) {
	own, _ := builtin.ReadDir(folder)
	added, _ := os.ReadDir(filepath.Join(s.Dir, folder))
	var names []string
	for _, entry := range slices.Concat(own, added) {
		if isTemplate(entry.Name()) {
			names = append(names, strings.TrimSuffix(entry.Name(), ".md"))
		}
	}
	slices.Sort(names)
	var list []*Template
	for _, name := range slices.Compact(names) {
		t, err := s.Load(folder + "/" + name)
		if err != nil {
			return nil, err
		}
		list = append(list, t)
	}
	return list, nil
}

// isTemplate tells templates from what people and editors keep beside them.
func isTemplate(name string) bool {
	return strings.HasSuffix(name, ".md") && !strings.HasPrefix(name, ".") && !strings.EqualFold(name, "README.md")
}

// Check tries each of the project's own templates, so that a fault shows before
// a run starts and not in the night.
func (s Set) Check() error {
	files, _ := fs.Glob(os.DirFS(s.Dir), "*.md")
	more, _ := fs.Glob(os.DirFS(s.Dir), "*/*.md")
	prompts, _ := builtin.ReadDir("prompts")
	var known []string
	for _, entry := range prompts {
		known = append(known, entry.Name())
	}
	for _, file := range append(files, more...) {
		folder := path.Dir(file)
		listed := (folder == Reviewers || folder == Guides) && isTemplate(path.Base(file))
		if !listed && !slices.Contains(known, file) {
			if near := spell.Nearest(path.Base(file), known); near != "" && isTemplate(path.Base(file)) {
				return fmt.Errorf("%s would never be used\nhint: did you mean %s, directly in %s?", filepath.Join(s.Dir, file), near, s.Dir)
			}
			continue
		}
		t, err := s.Load(strings.TrimSuffix(file, ".md"))
		if err != nil {
			return err
		}
		if _, err := t.Render(&Prompt{Task: &Task{}, Ready: []Task{{}}, Checks: []Check{{}}}); err != nil {
			return err
		}
	}
	return nil
}

// Render fills the template in. No secret's value comes out of it.
func (t *Template) Render(p *Prompt) (string, error) {
	var out strings.Builder
	if err := t.text.Execute(&out, p); err != nil {
		return "", fmt.Errorf("%w\nhint: mend the template, or delete it", err)
	}
	return secret.Redact(strings.ToValidUTF8(out.String(), "\ufffd")), nil
}

// fenceRest keeps the first line as prose, and fences what that line quotes.
func fenceRest(text string) string {
	if first, rest, _ := strings.Cut(text, "\n"); rest != "" {
		return first + "\n" + prose.Fence(rest)
	}
	return text
}

// Scaffold returns the files of a new epic's folder, by their paths in it.
func Scaffold(title, verify string) (map[string][]byte, error) {
	files := map[string][]byte{}
	err := fs.WalkDir(builtin, "scaffold", func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		t, err := template.ParseFS(builtin, file)
		if err != nil {
			return err
		}
		var out bytes.Buffer
		err = t.Execute(&out, struct{ Title, Verify string }{title, verify})
		files[strings.TrimPrefix(file, "scaffold/")] = out.Bytes()
		return err
	})
	return files, err
}
