package results

import (
	"bytes"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"epicloop/internal/prose"
	"epicloop/internal/secret"
)

//go:embed hooks/*.cjs hooks/*.py
var hooks embed.FS

const (
	// folderPrefix starts the name of a collector's folder. By it the shims and
	// the hooks know what to take out of the environment of the tests themselves,
	// whose own runs of a runner are none of the check's results.
	folderPrefix = "epicloop-results-"
	// reportBytes bounds what is read of one report.
	reportBytes = 256 << 20
	// messageBytes bounds a failure's message, and maxMessages those that are kept.
	messageBytes, maxMessages = 2000, 200
)

// A Collector gathers the results of one run of one command. Its files are in
// the temporary folder, where a sandbox lets the command write.
//
// Each start of a runner writes a file of JSON lines there: its Report without
// tests as soon as it starts, then each Test, and last the line "end".
type Collector struct {
	root   string
	folder string
	junit  junitFiles
}

// Collect prepares for a command that will run in the work tree at root. Reports
// are the globs of the JUnit XML files that it may write. Call Close afterwards.
func Collect(root string, reports []string, only Selection) (*Collector, error) {
	root, err := filepath.Abs(root)
	if err != nil {
		return nil, err
	}
	folder, err := os.MkdirTemp("", folderPrefix)
	if err != nil {
		return nil, fmt.Errorf("make a folder for test results: %w", err)
	}
	c := &Collector{root: root, folder: resolved(folder), junit: findJUnit(root, reports)}
	files := map[string][]byte{}
	for name, content := range pytestMetadata() {
		files[name] = []byte(content)
	}
	entries, _ := hooks.ReadDir("hooks")
	for _, entry := range entries {
		files[filepath.Join("hooks", entry.Name())], _ = hooks.ReadFile("hooks/" + entry.Name())
	}
	if len(only) > 0 {
		files[selectionFile] = only.encode(resolved(root))
	}
	err = errors.Join(os.Mkdir(filepath.Join(folder, "bin"), 0o700), os.Mkdir(filepath.Join(folder, "reports"), 0o700))
	for name, content := range files {
		name = filepath.Join(folder, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, content, 0o600))
	}
	if err != nil {
		c.Close()
		return nil, fmt.Errorf("prepare for test results: %w", err)
	}
	return c, nil
}

// Env returns the environment to give the command in place of env.
func (c *Collector) Env(env []string) []string {
	env = withoutCollectors(env)
	bin := filepath.Join(c.folder, "bin")
	if path := getenv(env, "PATH"); path != "" {
		placeShims(bin, path)
		env = setenv(env, "PATH", bin+string(os.PathListSeparator)+path)
	}
	return withPlugin(env, c.folder)
}

// Close removes the collector's files.
func (c *Collector) Close() { _ = os.RemoveAll(c.folder) }

// Run returns what the command's runners reported. Call it once that has ended.
func (c *Collector) Run() Run {
	var run Run
	dir := filepath.Join(c.folder, "reports")
	entries, _ := os.ReadDir(dir) // sorted by name, which starts with the time
	for _, entry := range entries {
		if report, ok := decodeReport(readRegular(filepath.Join(dir, entry.Name()))); ok {
			run.Reports = append(run.Reports, report)
		}
	}
	run.Reports = append(run.Reports, c.junit.read()...)
	c.tidy(run)
	return run
}

// readRegular reads a file that the code under test may have replaced by a pipe.
func readRegular(name string) []byte {
	if info, err := os.Lstat(name); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(name)
	if err != nil {
		return nil
	}
	defer file.Close()
	content, _ := io.ReadAll(io.LimitReader(file, reportBytes))
	return content
}

func decodeReport(content []byte) (report Report, ok bool) {
	first, rest, _ := bytes.Cut(content, []byte("\n"))
	if json.Unmarshal(first, &report) != nil || report.Runner == "" {
		return Report{}, false
	}
	for line := range bytes.Lines(rest) {
		var t Test
		if string(bytes.TrimSpace(line)) == "end" {
			report.Ended = true
		} else if json.Unmarshal(line, &t) == nil && t.Outcome != "" {
			report.Tests = append(report.Tests, t)
		}
	}
	return report, true
}

// tidy makes a run read the same in any work tree, and fit to be shown.
func (c *Collector) tidy(run Run) {
	var pairs []string
	for _, root := range []string{resolved(c.root), c.root} {
		pairs = append(pairs, "file://"+filepath.ToSlash(root)+"/", "", root+string(filepath.Separator), "")
	}
	unrooted, paths := strings.NewReplacer(pairs...), map[string]string{}
	relative := func(path string) string {
		if !filepath.IsAbs(path) {
			return path
		}
		if paths[path] == "" {
			paths[path] = path
			if rel, err := filepath.Rel(resolved(c.root), resolved(path)); err == nil {
				paths[path] = filepath.ToSlash(rel)
			}
		}
		return paths[path]
	}
	colour, messages := regexp.MustCompile("\x1b\\[[0-9;]*m"), 0
	for i := range run.Reports {
		report := &run.Reports[i]
		report.Dir = relative(report.Dir)
		for j := range report.Tests {
			t := &report.Tests[j]
			t.Runner, t.Suite, t.File, t.Name = report.Runner, relative(t.Suite), relative(t.File), unrooted.Replace(t.Name)
			if t.Message == "" {
				continue
			}
			t.Unbuilt = t.Unbuilt || t.Outcome == Failed && namesNothing(t.Runner, t.Message)
			if messages++; messages > maxMessages {
				t.Message = ""
				continue
			}
			// Redact before the last cut: a secret that is cut short no longer has its shape.
			text := colour.ReplaceAllString(prose.ClipMiddle(t.Message, 16*messageBytes), "")
			t.Message = prose.ClipMiddle(strings.TrimSpace(secret.Redact(prose.Clean(unrooted.Replace(text), -1, nil))), messageBytes)
		}
	}
}

// namesNothing reports whether a failure in a dynamic language is of the kind
// that a compiler would have caught. The first line of a message has the error.
func namesNothing(runner Runner, message string) bool {
	var signs []string
	switch runner {
	case Pytest:
		signs = []string{"ImportError:", "ModuleNotFoundError:", "NameError:", "SyntaxError:", "has no attribute", "does not have the attribute",
			"unexpected keyword argument", "required positional argument", "required keyword-only argument", " were given", " was given"}
	case Jest, Vitest, Node:
		signs = []string{"is not a function", "is not a constructor", "is not defined", "Cannot find module", "does not provide an export"}
	}
	line := prose.FirstLine(message)
	return !strings.HasPrefix(line, "Assert") && !strings.HasPrefix(line, "assert") && !strings.Contains(line, "'NoneType'") &&
		slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(line, sign) })
}

// resolved returns a path without links, as runners see it.
func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}
