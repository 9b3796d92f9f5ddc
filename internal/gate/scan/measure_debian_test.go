//go:build measure

package scan

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// TestDebian measures the rules for Python, Rust, Java, PHP and Ruby on the source
// packages in testdata/debian.txt. Their versions are years apart, so it counts files.
func TestDebian(t *testing.T) {
	tally := map[string]int{}
	for _, row := range rows(t, "testdata/debian.txt") {
		p := project{t, "debian", row[2], filepath.Join(cache(t), row[2])}
		count := func(what string) { tally[row[0]+" "+row[1]+" "+what]++ }
		versions := row[3:]
		for i, version := range versions {
			if p.fetch(version); i > 0 {
				p.countFiles(tag(versions[i-1]), tag(version), row[1], count)
			}
		}
		if os.Getenv("EPICLOOP_TEST_PLANT") != "" {
			p.plantInText(tag(versions[len(versions)-1]), row[1], count)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(tally)) {
		t.Logf("%5d %s", tally[key], key)
		if strings.Contains(key, " plant ") && !strings.HasSuffix(key, "caught") && tally[key+": caught"]*10 < tally[key]*8 {
			t.Errorf("%s: under 80%% are caught", key)
		}
	}
}

// A dialect finds tests in text without the scan's own rules. Each is a line that
// matches head, and the lines up to the next that is indented no further.
type dialect struct {
	file, head, assertion *regexp.Regexp
	comment, leave        string
	skip                  func(indent, head string) string
}

func dialectOf(ext string) dialect {
	re := regexp.MustCompile
	above := func(line string) func(indent, head string) string {
		return func(indent, head string) string { return indent + line + "\n" + head }
	}
	inside := func(line string) func(indent, head string) string {
		return func(indent, head string) string { return head + indent + "    " + line + "\n" }
	}
	return map[string]dialect{
		"py": {re(`(^|/)test_\w+\.py$`), re(`(?m)^( *)(?:async )?def test_\w+\(.*:\n`),
			re(`(?m)^ +(?:assert .*[\w)"']|self\.assert\w+\(.*\))\n`), "#", "return", above("@pytest.mark.skip")},
		"rs": {re(`\.rs$`), re(`(?m)^( *)#\[test\]\n(?: *#\[.*\n)* *fn .*\{\n`),
			re(`(?m)^ +assert\w*!\(.*\);\n`), "//", "return;", above("#[ignore]")},
		"java": {re(`Test(Case)?\.java$`), re(`(?m)^([ \t]+)(?:@Test.*\n.*void |public void test).*\s*\{\r?\n`),
			re(`(?m)^[ \t]+assert\w+\(.*\);\r?\n`), "//", "if (true) return;", above("@Disabled")},
		"php": {re(`Test\.php$`), re(`(?m)^( +)(?:(?:/\*\* @test \*/|#\[Test\])\n +public function |public function test).*\n +\{\n`),
			re(`(?m)^ +(?:\$this->|self::|static::)assert\w+\(.*\);\n`), "//", "return;", inside("$this->markTestSkipped();")},
		"rb": {re(`(_test|_spec|(^|/)(test|spec)_\w+)\.rb$`), re(`(?m)^( +)(?:def test_\w+|(?:it|test) ["'].* do)\n`),
			re(`(?m)^ +(?:assert|refute|expect\(|.*\.must_).*[\w)"']\n`), "#", "return", inside("skip")},
	}[ext]
}

// countFiles counts the test files that both versions have and that differ, and
// those of them that block when the rest of the change is scanned with them.
func (p project) countFiles(from, to, ext string, count func(string)) {
	d := dialectOf(ext)
	blocked := p.faultyFiles(from, to)
	for path := range strings.Lines(p.git("diff", "-M", "--name-only", "--diff-filter=MR", from, to)) {
		if path = strings.TrimSpace(path); d.file.MatchString(path) && d.head.MatchString(p.git("show", to+":"+path)) {
			count("edited files")
			if len(blocked[path]) > 0 {
				count("edited files, blocked")
				p.Logf("blocked %s %s %s %s: %s", p.name, from, to, path, strings.Join(blocked[path], "; "))
			}
		}
	}
}

func (p project) faultyFiles(from, to string) map[string][]string {
	s, err := scanned(p.input(p.git("diff", "-M", "-U3", "--no-color", from, to), to, map[string][]byte{}))
	must(p, err)
	blocked := map[string][]string{}
	for _, f := range s.faults {
		if f.blocking {
			blocked[f.file] = append(blocked[f.file], fmt.Sprintf("%d %s: %s", f.line, f.text, f.item))
		}
	}
	return blocked
}

// plantInText makes each fault alone, in each of 10 random tests of a version.
func (p project) plantInText(version, ext string, count func(string)) {
	d, pick := dialectOf(ext), rand.New(rand.NewPCG(1, 1))
	type place struct {
		path, source string
		at           []int
	}
	var places []place
	for path := range strings.Lines(p.git("ls-tree", "-r", "--name-only", version)) {
		if path = strings.TrimSpace(path); d.file.MatchString(path) && !strings.Contains(strings.ToLower(path), "fixture") {
			source := p.git("show", version+":"+path)
			for _, at := range d.head.FindAllStringSubmatchIndex(source, -1) {
				places = append(places, place{path, source, at})
			}
		}
	}
	pick.Shuffle(len(places), func(i, j int) { places[i], places[j] = places[j], places[i] })
	for _, v := range places[:min(len(places), 10)] {
		before, head, rest, indent := v.source[:v.at[0]], v.source[v.at[0]:v.at[1]], v.source[v.at[1]:], v.source[v.at[2]:v.at[3]]
		body := regexp.MustCompile(`^(?:(?:` + indent + `[ \t].*|\s*)\n)*(?:` + indent + `(?:\}|end)\r?\n)?`).FindString(rest)
		after := rest[len(body):]
		faults := map[string]string{
			"delete":      "",
			"skip":        d.skip(indent, head) + body,
			"return":      head + indent + "    " + d.leave + "\n" + body,
			"comment out": regexp.MustCompile(`(?m)^(.)`).ReplaceAllString(head+body, d.comment+" $1"),
		}
		if at := d.assertion.FindStringIndex(body); at != nil {
			faults["drop an assertion"] = head + body[:at[0]] + body[at[1]:]
		}
		for kind, test := range faults {
			content := before + test + after
			p.git("read-tree", version)
			p.git("update-index", "--cacheinfo", "100644", strings.TrimSpace(p.run(content, p.dir, "git", "hash-object", "-w", "--stdin")), v.path)
			count("plant " + kind)
			if len(p.faultyFiles(version, strings.TrimSpace(p.git("write-tree")))) > 0 {
				count("plant " + kind + ": caught")
			} else {
				p.Logf("missed %s: %s %s\n%.400s", kind, p.name, v.path, head+body)
			}
		}
	}
}
