package results

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// junitFiles notes the JUnit XML files from before a command. One that the
// command does not write again says nothing about this tree.
type junitFiles struct {
	root     string
	globs    []string
	modified map[string]int64
}

func findJUnit(root string, globs []string) junitFiles {
	found := junitFiles{root, globs, map[string]int64{}}
	for _, glob := range globs {
		_ = doublestar.GlobWalk(os.DirFS(root), path.Clean(glob), func(name string, entry fs.DirEntry) error {
			if info, err := entry.Info(); err == nil {
				found.modified[name] = info.ModTime().UnixNano()
			}
			return nil
		}, doublestar.WithFilesOnly(), doublestar.WithNoFollow()) // a glob that is not valid matches nothing
	}
	return found
}

// read returns a report for each folder in which files were written since.
func (before junitFiles) read() []Report {
	now := findJUnit(before.root, before.globs).modified
	var reports []Report
	for _, name := range slices.Sorted(maps.Keys(now)) {
		if now[name] == before.modified[name] {
			continue
		}
		tests, err := parseJUnit(readRegular(filepath.Join(before.root, name)))
		i := slices.IndexFunc(reports, func(r Report) bool { return r.Dir == path.Dir(name) })
		if i < 0 {
			i, reports = len(reports), append(reports, Report{Runner: JUnit, Dir: path.Dir(name), Ended: true})
		}
		reports[i].Tests, reports[i].Ended = append(reports[i].Tests, tests...), reports[i].Ended && err == nil
	}
	return reports
}

type junitCase struct {
	Name      string       `xml:"name,attr"`
	Classname string       `xml:"classname,attr"`
	File      string       `xml:"file,attr"`
	Failures  []junitFault `xml:"failure"`
	Errors    []junitFault `xml:"error"`
	Skipped   *struct{}    `xml:"skipped"`
}

type junitFault struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// parseJUnit returns the test cases, however their suites are nested.
func parseJUnit(content []byte) (tests []Test, err error) {
	// Runners copy colours into their XML, which does not allow them.
	content = bytes.ReplaceAll(bytes.ToValidUTF8(content, []byte("?")), []byte("\x1b"), nil)
	decoder := xml.NewDecoder(bytes.NewReader(content))
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	suite, empty := "", true
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) && !empty {
			return tests, nil
		} else if err != nil {
			return tests, err
		}
		element, ok := token.(xml.StartElement)
		empty = empty && !ok
		switch element.Name.Local {
		case "testsuite":
			if i := slices.IndexFunc(element.Attr, func(a xml.Attr) bool { return a.Name.Local == "name" }); i >= 0 {
				suite = element.Attr[i].Value
			}
		case "testcase":
			var c junitCase
			if err := decoder.DecodeElement(&c, &element); err != nil {
				return tests, err
			}
			t := Test{Suite: cmp.Or(c.Classname, suite), Name: c.Name, File: strings.TrimPrefix(c.File, "./"), Outcome: Passed}
			if faults := slices.Concat(c.Failures, c.Errors); len(faults) > 0 {
				t.Outcome, t.Message = Failed, faults[0].Text
				if !strings.Contains(t.Message, faults[0].Message) {
					t.Message = faults[0].Message + "\n" + t.Message
				}
			} else if c.Skipped != nil {
				t.Outcome = Skipped
			}
			tests = append(tests, t)
		}
	}
}
