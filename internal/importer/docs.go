package importer

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"epicloop/epicstate/tracker"
)

// maxDocs bounds the files that one import keeps.
const maxDocs = 100

// A Doc is a file for the epic's docs folder.
type Doc struct {
	// Name has no folder, is safe on every system, and is unique whatever its case.
	Name    string
	Content []byte
}

// Keep adds a document, under a safe form of name.
func (imp *Import) Keep(name string, content []byte) {
	words := strings.FieldsFunc(name, func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N, unicode.M) && r != '.' && r != '_' })
	runes := []rune(strings.Join(words, "-"))
	name = strings.Trim(string(runes[max(0, len(runes)-60):]), ".-") // the end has the extension
	if stem, _, _ := strings.Cut(name, "."); len(stem) <= 4 && !tracker.ValidID(stem) {
		name = strings.TrimSuffix("doc-"+name, "-") // Windows reserves "con.md"
	}
	unique := name
	for n := 2; slices.ContainsFunc(imp.Docs, func(d Doc) bool { return strings.EqualFold(d.Name, unique) }); n++ {
		unique = fmt.Sprintf("%s-%d%s", strings.TrimSuffix(name, filepath.Ext(name)), n, filepath.Ext(name))
	}
	imp.Docs = append(imp.Docs, Doc{unique, content})
}

// keepBeside keeps the source's companions. It follows no link, which could
// bring a private file into the repository.
func (imp *Import) keepBeside(source, globs string) {
	dir, err := filepath.EvalSymlinks(filepath.Dir(source))
	if err != nil {
		return // the source is a pipe, or has just gone
	}
	quoted := strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]").Replace(dir)
	for glob := range strings.FieldsSeq(globs) {
		paths, _ := filepath.Glob(filepath.Join(quoted, glob))
		for _, path := range paths {
			name, _ := filepath.Rel(dir, path)
			name = strings.TrimPrefix(strings.TrimPrefix(filepath.ToSlash(name), "../"), "docs/")
			if info, err := os.Stat(path); (err == nil && !info.Mode().IsRegular()) || path == filepath.Join(dir, filepath.Base(source)) {
				continue
			}
			if target, _ := filepath.EvalSymlinks(path); target != path {
				imp.Warn("%s was not kept: it is reached through a link", name)
			} else if len(imp.Docs) == maxDocs {
				imp.Warn("only the first %d files were kept", maxDocs)
				return
			} else if content, err := readLimited(path); err != nil {
				imp.Warn("%s was not kept: %v", name, err)
			} else {
				imp.Keep(name, content)
			}
		}
	}
}
