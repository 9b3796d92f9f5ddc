//go:build measure

package scan

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	gotoken "go/token"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// TestMeasure scans the changes between the releases in testdata/releases.txt,
// then scans them again with a fault planted in each. It downloads them into
// the directory named by EPICLOOP_TEST_RELEASES; docs/scan.md has the command.
func TestMeasure(t *testing.T) {
	labels := map[string]string{}
	for _, row := range rows(t, "testdata/labels.txt") {
		labels[row[0]] = row[1]
	}
	for _, set := range []string{"tune", "report"} {
		t.Run(set, func(t *testing.T) {
			tally := map[string]int{}
			for _, row := range rows(t, "testdata/releases.txt") {
				if row[0] != set {
					continue
				}
				p := project{t, row[1], row[2], filepath.Join(cache(t), strings.ReplaceAll(row[2], "/", "_"))}
				for i := 4; i < len(row); i++ {
					p.measure(row[i-1], row[i], labels, tally)
				}
			}
			for _, key := range slices.Sorted(maps.Keys(tally)) {
				t.Logf("%5d %s", tally[key], key)
			}
			if wrong := tally["blocked: harmless"] + tally["blocked: unlabelled"]; set == "report" && wrong*100 >= 3*(tally["changes"]-tally["blocked: lost"]-tally["blocked: check"]) {
				t.Errorf("%d harmless or unlabelled changes are blocked, which is not under 3%%", wrong)
			}
		})
	}
}

func cache(t *testing.T) string {
	dir := os.Getenv("EPICLOOP_TEST_RELEASES")
	if dir == "" {
		t.Fatal("set EPICLOOP_TEST_RELEASES to a directory for the downloads")
	}
	return dir
}

func rows(t *testing.T, file string) (rows [][]string) {
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	for l := range strings.Lines(string(data)) {
		if row := strings.Fields(l); len(row) > 0 && row[0] != "#" {
			rows = append(rows, row)
		}
	}
	return rows
}

// A project keeps each release as a tagged tree in a repository of its own.
type project struct {
	*testing.T
	registry, name, dir string
}

func (p project) run(stdin, dir string, args ...string) string {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Stdin, cmd.Stderr = dir, strings.NewReader(stdin), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		p.Fatalf("%s: %v\n%s", args, err, out)
	}
	return string(out)
}

func (p project) git(args ...string) string {
	return p.run("", p.dir, append([]string{"git"}, args...)...)
}

func tag(version string) string { return strings.NewReplacer("~", "_", ":", "_").Replace(version) }

func (p project) fetch(version string) {
	if _, err := os.Stat(filepath.Join(p.dir, ".git/refs/tags", tag(version))); err == nil {
		return
	}
	tmp := p.TempDir()
	p.run("", tmp, "git", "init", "-q", p.dir)
	module := struct{ Dir string }{tmp}
	switch p.registry {
	case "npm":
		archive := p.run("", tmp, "npm", "pack", "--silent", "--ignore-scripts", p.name+"@"+version)
		p.run("", tmp, "tar", "xzf", strings.TrimSpace(archive))
		module.Dir = filepath.Join(tmp, "package")
	case "debian":
		p.run("", tmp, "apt-get", "source", "-qq", "--download-only", "--tar-only", "--only-source", p.name+"="+version)
		p.run("", tmp, "sh", "-c", "rm -f *.asc && mkdir package && tar -xf *.orig.tar.* -C package --strip-components=1")
		module.Dir = filepath.Join(tmp, "package")
	default:
		must(p, json.Unmarshal([]byte(p.run("", tmp, "go", "mod", "download", "-json", p.name+"@"+version)), &module))
	}
	p.git("read-tree", "--empty")
	p.git("-c", "core.safecrlf=false", "--work-tree", module.Dir, "add", "-Af")
	p.git("tag", tag(version), strings.TrimSpace(p.git("write-tree")))
}

// input reads files from the tree to, unless they are in files already.
func (p project) input(patch, to string, files map[string][]byte) Input {
	commands := map[string][]string{"go": {"go test ./...", "make test"}, "npm": {"npm test"}}[p.registry]
	return Input{Patch: strings.NewReader(patch), Commands: commands, Read: func(path string) []byte {
		if _, ok := files[path]; !ok {
			files[path], _ = exec.Command("git", "-C", p.dir, "cat-file", "blob", to+":"+path).Output()
		}
		return files[path]
	}}
}

// blocking returns the blocking findings between two trees, by ID.
func (p project) blocking(from, to string, files map[string][]byte) (found map[string]string, size int) {
	patch := p.git("diff", "-M", "-U3", "--no-color", from, to)
	findings, err := Diff(p.input(patch, to, files))
	if err != nil {
		p.Fatal(err)
	}
	found = map[string]string{}
	for _, f := range findings {
		if f.Blocking {
			found[f.ID] = fmt.Sprintf("%s:%d %s", f.File, f.Line, f.Text)
		}
	}
	return found, strings.Count(patch, "\n")
}

func (p project) measure(from, to string, labels map[string]string, tally map[string]int) {
	p.fetch(from)
	p.fetch(to)
	files := map[string][]byte{}
	found, size := p.blocking(from, to, files)
	if size == 0 {
		return
	}
	change, class := p.name+"@"+to, "changes of 300 patch lines or more"
	if size < 300 {
		class = "changes under 300 patch lines"
	}
	tally["changes"]++
	tally[class]++
	if len(found) > 0 {
		label := labels[change]
		if label == "" {
			label = "unlabelled"
		}
		tally["blocked"]++
		tally["blocked: "+label]++
		tally[class+", blocked"]++
		for _, id := range slices.Sorted(maps.Keys(found)) {
			p.Logf("%s (from %s, %s) %s %s", change, from, label, id, found[id])
		}
	}
	if p.registry == "go" && os.Getenv("EPICLOOP_TEST_PLANT") != "" {
		p.plant(from, to, found, files, tally)
	}
}

// A victim is a test that both releases have, located by Go's own parser.
type victim struct {
	source, param    string
	start, body, end int
	assertion        [2]int // its last top-level statement that calls t.Error or assert
}

var plants = map[string]func(v victim) string{
	"delete": func(v victim) string { return v.source[:v.start] + v.source[v.end:] },
	"skip":   func(v victim) string { return v.source[:v.body] + "\n\t" + v.param + ".Skip()" + v.source[v.body:] },
	"return": func(v victim) string { return v.source[:v.body] + "\n\treturn" + v.source[v.body:] },
	"rename": func(v victim) string { return v.source[:v.start] + "func x" + v.source[v.start+len("func "):] },
	"comment out": func(v victim) string {
		return v.source[:v.start] + "// " + strings.ReplaceAll(v.source[v.start:v.end], "\n", "\n// ") + v.source[v.end:]
	},
	"drop an assertion": func(v victim) string { return v.source[:v.assertion[0]] + v.source[v.assertion[1]:] },
}

// plant adds each fault in turn to the real change, in a test file that the
// change edits if there is one, and counts it as caught if a new finding blocks.
func (p project) plant(from, to string, known map[string]string, files map[string][]byte, tally map[string]int) {
	pick := rand.New(rand.NewPCG(1, uint64(tally["changes"])))
	paths := strings.Fields(p.git("diff", "--name-only", "--diff-filter=M", from, to, "--", "*_test.go"))
	if len(paths) == 0 {
		paths = strings.Fields(p.git("ls-tree", "-r", "--name-only", to))
		added := strings.Fields(p.git("diff", "--name-only", "--no-renames", "--diff-filter=A", from, to))
		paths = slices.DeleteFunc(paths, func(s string) bool { return !strings.HasSuffix(s, "_test.go") || slices.Contains(added, s) })
	}
	if len(paths) == 0 {
		return
	}
	path := paths[pick.IntN(len(paths))]
	victims := victimsIn(p.git("show", to+":"+path), p.git("show", from+":"+path))
	if len(victims) == 0 {
		return
	}
	v := victims[pick.IntN(len(victims))]
	p.git("read-tree", to)
	for kind, plant := range plants {
		if kind == "drop an assertion" && v.assertion[1] == 0 {
			continue
		}
		files[path] = []byte(plant(v))
		blob := p.run(string(files[path]), p.dir, "git", "hash-object", "-w", "--stdin")
		p.git("update-index", "--cacheinfo", "100644", strings.TrimSpace(blob), path)
		found, _ := p.blocking(from, strings.TrimSpace(p.git("write-tree")), files)
		maps.DeleteFunc(found, func(id, _ string) bool { return known[id] != "" })
		tally["plant "+kind]++
		if len(found) > 0 {
			tally["plant "+kind+": caught"]++
		} else {
			p.Logf("missed %s: %s@%s %s %s", kind, p.name, to, path, v.source[v.start:v.body])
		}
	}
}

func victimsIn(source, old string) (victims []victim) {
	file, err := parser.ParseFile(gotoken.NewFileSet(), "", source, 0)
	if err != nil {
		return nil
	}
	for _, decl := range file.Decls {
		fn, ok := decl.(*ast.FuncDecl)
		if !ok || fn.Recv != nil || !strings.HasPrefix(fn.Name.Name, "Test") || fn.Name.Name == "TestMain" ||
			!strings.Contains(old, "func "+fn.Name.Name+"(") || len(fn.Type.Params.List[0].Names) == 0 {
			continue
		}
		v := victim{source: source, param: fn.Type.Params.List[0].Names[0].Name, start: int(fn.Pos()) - 1, body: int(fn.Body.Lbrace), end: int(fn.End()) - 1}
		for _, statement := range fn.Body.List {
			from, to := int(statement.Pos())-1, int(statement.End())-1
			if text := source[from:to]; containsAny(text, "t.Error", "assert.") && strings.Contains(old, text) {
				v.assertion = [2]int{from, to}
			}
		}
		victims = append(victims, v)
	}
	return victims
}
