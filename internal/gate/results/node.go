package results

import (
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// nodeValueFlags are the flags of node whose value may be the next argument.
const nodeValueFlags = " -r --require --import --loader --experimental-loader -C --conditions --env-file --env-file-if-exists --disable-warning " +
	"--test-reporter --test-reporter-destination --test-name-pattern --test-skip-pattern --test-concurrency --test-timeout --test-shard " +
	"--test-isolation --test-global-setup --test-coverage-include --test-coverage-exclude --test-coverage-lines --test-coverage-branches " +
	"--test-coverage-functions "

// withPreload has node load hooks/preload.cjs, which knows jest and vitest. Only
// a shim sets it, for the moment before node starts: a daemon that kept it would
// fail once the file is gone, and so may a program with a node built into it.
func withPreload(env []string, folder string) []string {
	script := filepath.ToSlash(filepath.Join(folder, "hooks", "preload.cjs"))
	if strings.ContainsAny(script, `"\`) {
		return env
	}
	return setenv(env, "NODE_OPTIONS", strings.TrimSpace(getenv(env, "NODE_OPTIONS")+` --require "`+script+`"`))
}

// preloaded runs node with the preload, or npm, which a version manager may start with a node of its own.
func (s shim) preloaded(args []string) int {
	s.env = withPreload(withPlugin(s.env, s.folder), s.folder)
	return s.become(args)
}

// node adds a reporter to "node --test", and the preload to any other start of node.
func (s shim) node(args []string) int {
	count, files := map[string]int{}, len(args)
	for i := 0; i < files; i++ {
		name, _, valued := strings.Cut(args[i], "=")
		if count[name]++; !strings.HasPrefix(name, "-") || name == "--" {
			files = i
		} else if !valued && strings.Contains(nodeValueFlags, " "+name+" ") {
			i++
		}
	}
	options := getenv(s.env, "NODE_OPTIONS")
	switch {
	case count["--permission"]+count["--experimental-permission"] > 0 || strings.Contains(options, "permission"):
		return s.become(args) // node would refuse to read the collector's files
	case count["--test"] == 0:
		return s.preloaded(args)
	}
	version, _ := s.command("--version").Output()
	number, _, _ := strings.Cut(strings.TrimPrefix(string(version), "v"), ".")
	major, _ := strconv.Atoi(number)
	// Each reporter needs a destination, and they pair off in order.
	reporters, destinations := count["--test-reporter"], count["--test-reporter-destination"]
	if major < 20 || strings.Contains(options, "--test-reporter") || reporters != destinations && (reporters != 1 || destinations != 0) {
		return s.become(args)
	}
	if only := s.wanted(Node); only != nil {
		kept := nodeFiles(only, args[files:])
		if len(kept) == 0 {
			return 0
		}
		args = slices.Concat(args[:files], kept)
	}
	reporter := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(filepath.Join(s.folder, "hooks", "nodetest.cjs")), "/")}
	added := []string{"--test-reporter=" + reporter.String(), "--test-reporter-destination=stderr"}
	if reporters == 0 {
		usual := "spec"
		if info, err := os.Stdout.Stat(); major < 23 && (err != nil || info.Mode()&os.ModeCharDevice == 0) {
			usual = "tap"
		}
		added = append(added, "--test-reporter="+usual)
	}
	if destinations == 0 {
		added = append(added, "--test-reporter-destination=stdout")
	}
	return s.become(append(added, args...))
}

// nodeFiles returns the wanted files that the command's own files, folders or globs cover.
func nodeFiles(only wanted, patterns []string) []string {
	if len(patterns) == 0 {
		patterns = []string{"."}
	}
	dir, _ := os.Getwd()
	var files []string
	for _, file := range slices.Sorted(maps.Keys(only)) {
		_, err := os.Stat(file)
		if err == nil && slices.ContainsFunc(patterns, func(pattern string) bool {
			if !filepath.IsAbs(pattern) {
				pattern = filepath.Join(resolved(dir), pattern)
			}
			matches, _ := doublestar.PathMatch(pattern, file)
			return matches || strings.HasPrefix(file+string(filepath.Separator), resolved(pattern)+string(filepath.Separator))
		}) {
			files = append(files, file)
		}
	}
	return files
}
