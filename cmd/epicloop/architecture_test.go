package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// eachSource parses the module's Go files for any platform, tests aside. It
// names each file's package by its folder, after a slash.
func eachSource(t *testing.T, mode parser.Mode, use func(pkg, name string, file *ast.File)) {
	t.Helper()
	err := filepath.WalkDir(repoRoot, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != repoRoot && (entry.Name() == "testdata" || strings.HasPrefix(entry.Name(), ".")):
			return filepath.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, mode)
		if err == nil {
			use(strings.TrimPrefix(path.Dir(filepath.ToSlash(name)), repoRoot), name, file)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

// imports returns what each package imports, with the module's own packages
// named as eachSource names them.
func imports(t *testing.T) map[string][]string {
	t.Helper()
	all := map[string][]string{}
	eachSource(t, parser.ImportsOnly, func(pkg, _ string, file *ast.File) {
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			if imported = strings.TrimPrefix(imported, "epicloop"); !slices.Contains(all[pkg], imported) {
				all[pkg] = append(all[pkg], imported)
			}
		}
	})
	return all
}

// A package that asked which host it has, and not what that host can do, would
// be wrong for the next one.
func TestOnlyTheTableNamesAHost(t *testing.T) {
	inTable := 0
	eachSource(t, parser.SkipObjectResolution, func(pkg, name string, file *ast.File) {
		ast.Inspect(file, func(node ast.Node) bool {
			selector, ok := node.(*ast.SelectorExpr)
			if !ok {
				return true
			}
			switch used := types.ExprString(selector); {
			case used != "roles.Claude" && used != "roles.Codex", strings.HasPrefix(pkg, "/internal/test/"):
			case pkg == "/internal/host":
				inTable++
			default:
				t.Errorf("%s names %s; give the entries in internal/host a field for the difference", name, used)
			}
			return true
		})
	})
	if inTable == 0 {
		t.Error("the table of hosts was not found")
	}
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
		reflect slices strconv strings time unicode unicode/utf8 /internal/prose`)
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
	// Package time is there for its types alone.
	clock := regexp.MustCompile(`\btime\.(Now|Since|Until|Sleep|After|Tick|New|Local|LoadLocation)\w*|\.Local\(`)
	files, _ := filepath.Glob("../../roles/*.go")
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		if use := clock.Find(source); use != nil && !strings.HasSuffix(file, "_test.go") {
			t.Errorf("%s reads the clock with %s", file, use)
		}
	}
}
