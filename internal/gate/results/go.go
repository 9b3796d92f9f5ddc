package results

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// goValueFlags are the flags of "go test" whose value may be the next argument.
const goValueFlags = " C asmflags bench benchtime blockprofile blockprofilerate buildmode compiler count covermode coverpkg coverprofile cpu " +
	"cpuprofile exec fuzz fuzzminimizetime fuzztime gccgoflags gcflags installsuffix ldflags list memprofile memprofilerate mod modfile " +
	"mutexprofile mutexprofilefraction o outputdir overlay p parallel pgo pkgdir run shuffle skip tags timeout toolexec trace vet "

// goTest is the command line of "go test", taken apart.
type goTest struct {
	dir      string
	head     []string // up to where more flags may go
	before   []string // the flags before the packages
	packages []string
	after    []string
	flags    map[string]string // with those of GOFLAGS
}

func parseGoTest(args []string, goflags string) (g goTest, ok bool) {
	g.dir, _ = os.Getwd()
	g.flags = map[string]string{}
	for _, flag := range strings.Fields(goflags) {
		name, value, _ := strings.Cut(strings.TrimLeft(flag, "-"), "=")
		g.flags[name] = value
	}
	for i := 0; i < len(args); i++ {
		if !strings.HasPrefix(args[i], "-") {
			switch {
			case !ok && args[i] != "test":
				return g, false
			case !ok:
				ok, g.head = true, args[:i+1]
			case len(g.after) == 0:
				g.packages = append(g.packages, args[i])
			default:
				g.after = append(g.after, args[i])
			}
			continue
		}
		from := i
		name, value, valued := strings.Cut(strings.TrimPrefix(strings.TrimLeft(args[i], "-"), "test."), "=")
		if name == "args" || args[i] == "--" {
			g.after = append(g.after, args[i:]...)
			break
		}
		if !valued && strings.Contains(goValueFlags, " "+name+" ") && i+1 < len(args) {
			i++
			value = args[i]
		}
		switch g.flags[name] = value; {
		case name == "C": // which must stay the first flag
			g.head = args[:i+1]
			if filepath.IsAbs(value) {
				g.dir = value
			} else {
				g.dir = filepath.Join(g.dir, value)
			}
		case !ok:
			return g, false
		case len(g.packages) == 0:
			g.before = append(g.before, args[from:i+1]...)
		default:
			g.after = append(g.after, args[from:i+1]...)
		}
	}
	return g, ok
}

func (g goTest) has(flag string) bool {
	value, ok := g.flags[flag]
	return ok && value != "false"
}

// goCommand adds -json to "go test" alone. In GOFLAGS it would make a failing
// "go vet" exit with 0.
func (s shim) goCommand(args []string) int {
	g, ok := parseGoTest(args, getenv(s.env, "GOFLAGS"))
	if !ok || slices.ContainsFunc([]string{"c", "n", "h", "help", "list", "bench", "fuzz"}, g.has) || g.flags["json"] == "false" {
		return s.become(args)
	}
	folders := sync.OnceValue(func() map[string]string { return s.goFolders(g) })
	go folders() // while the tests build
	added := []string{"-json"}
	if only := s.wanted(Go); only != nil {
		all := folders()
		if added = append(added, g.narrow(only, all)...); len(g.packages) == 0 {
			return 0
		}
	}
	report := s.begin(Go, g.dir)
	if report == nil {
		return s.become(args)
	}
	stream := newGoStream(g, func(importPath string, tests []Test) {
		all := folders()
		suite, ok := all[importPath]
		if !ok {
			suite = importPath
		}
		files := goTestFiles(suite)
		for _, t := range tests {
			t.Runner, t.Suite = Go, suite
			t.File = files[t.Function()]
			report.add(t)
		}
	})
	lines := &lineWriter{line: stream.line}
	status := s.relay(slices.Concat(g.head, added, g.before, g.packages, g.after), lines, os.Stderr)
	lines.flush()
	stream.end(status)
	report.end(status, g.has("failfast"))
	return status
}

// goFolders maps the import paths of the command's packages to their folders.
func (s shim) goFolders(g goTest) map[string]string {
	args := []string{"list", "-e", "-find", "-f", "{{.ImportPath}}\t{{.Dir}}"}
	for _, flag := range []string{"tags", "mod", "modfile"} {
		if g.has(flag) {
			args = append(args, "-"+flag+"="+g.flags[flag])
		}
	}
	cmd := s.command(append(args, g.packages...)...)
	cmd.Dir, cmd.Env = g.dir, setenv(s.env, "GOFLAGS", strings.ReplaceAll(getenv(s.env, "GOFLAGS"), "-json", ""))
	out, _ := cmd.Output() // without it, a suite goes by its import path
	folders := map[string]string{}
	for line := range strings.Lines(string(out)) {
		if importPath, dir, _ := strings.Cut(strings.TrimRight(line, "\r\n"), "\t"); dir != "" {
			folders[importPath] = resolved(dir)
		}
	}
	return folders
}

// narrow keeps the wanted ones of the command's packages, and returns the flags
// that keep the wanted tests. The command's own flags come later, and so win.
func (g *goTest) narrow(only wanted, folders map[string]string) []string {
	var packages, names []string
	whole := false
	for importPath, dir := range folders {
		switch {
		case only[dir] == nil:
			continue
		case importPath == "command-line-arguments":
			packages = g.packages
		default:
			packages = append(packages, importPath)
		}
		names, whole = append(names, only[dir]...), whole || only.whole(dir)
	}
	g.packages = slices.Sorted(slices.Values(packages))
	// Go's cache does not know of the programs that a test runs.
	flags := []string{"-count=1"}
	if pattern := strings.Join(names, "|"); !whole && len(pattern) < 8000 {
		flags = append(flags, "-run=^("+pattern+")$")
	}
	return flags
}

// goTestFiles maps the functions in a package's test files to those files.
func goTestFiles(dir string) map[string]string {
	files := map[string]string{}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), "_test.go") {
			continue
		}
		file := filepath.Join(dir, entry.Name())
		for line := range bytes.Lines(readRegular(file)) {
			if rest, ok := bytes.CutPrefix(line, []byte("func ")); ok {
				name, _, _ := bytes.Cut(rest, []byte("("))
				files[string(name)] = file
			}
		}
	}
	delete(files, "") // methods
	return files
}
