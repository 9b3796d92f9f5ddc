package main

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// imports returns what each package imports on any platform, tests aside. The
// module's own packages are named by their folders, after a slash.
func imports(t *testing.T) map[string][]string {
	t.Helper()
	all := map[string][]string{}
	err := filepath.WalkDir(repoRoot, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != repoRoot && (entry.Name() == "testdata" || strings.HasPrefix(entry.Name(), ".")):
			return filepath.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		pkg := strings.TrimPrefix(path.Dir(filepath.ToSlash(name)), repoRoot)
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			if imported = strings.TrimPrefix(imported, "epicloop"); !slices.Contains(all[pkg], imported) {
				all[pkg] = append(all[pkg], imported)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func TestImportsPointDownTheTable(t *testing.T) {
	_, table, _ := strings.Cut(manual(t)["docs/architecture.md"], "## Packages")
	table, _, _ = strings.Cut(table, "\n## ")
	rows := map[string]int{}
	for row, cell := range regexp.MustCompile(`(?m)^\|[^|]*`).FindAllString(table, -1) {
		for _, m := range regexp.MustCompile("`(.+?)`").FindAllStringSubmatch(cell, -1) {
			rows["/"+m[1]] = row
		}
	}
	// listedAs returns the package, or the nearest one above it, that has a row.
	listedAs := func(pkg string) string {
		for pkg != "/" && rows[pkg] == 0 {
			pkg = path.Dir(pkg)
		}
		return pkg
	}
	all, binary := imports(t), []string{"/cmd/epicloop"}
	for i := 0; i < len(binary); i++ {
		from := listedAs(binary[i])
		for _, imported := range all[binary[i]] {
			if !strings.HasPrefix(imported, "/") {
				continue
			}
			if to := listedAs(imported); to == "/" {
				t.Errorf("%s is not in the table", imported)
			} else if to != from && rows[to] <= rows[from] {
				t.Errorf("%s imports %s, which is not below it", binary[i], imported)
			}
			if !slices.Contains(binary, imported) {
				binary = append(binary, imported)
			}
		}
	}
	for pkg := range rows {
		if !slices.Contains(binary, pkg) {
			t.Errorf("the table lists %s, which is not in the binary", pkg)
		}
	}
}

// A decision can be replayed only if the machine has no way to the disk, the
// clock, the environment or chance.
func TestRolesIsPure(t *testing.T) {
	pure := strings.Fields(`bytes cmp container/heap crypto/sha256 encoding/binary encoding/hex errors fmt iter maps math
		reflect slices strconv strings unicode unicode/utf8 /internal/prose`)
	all := imports(t)
	used := slices.Concat(all["/roles"], all["/internal/prose"])
	if len(used) == 0 {
		t.Fatal("roles was not found")
	}
	for _, imported := range used {
		if !slices.Contains(pure, imported) {
			t.Errorf("roles imports %s, which is not known to be pure", imported)
		}
	}
}
