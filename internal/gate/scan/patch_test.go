package scan

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// TestParseReadsWhatGitWrites has git write each patch, and reads it both as the
// last file and before another.
func TestParseReadsWhatGitWrites(t *testing.T) {
	huge, many := strings.Repeat("x", 1<<20), strings.Repeat("same\n", 20)
	binary := strings.Repeat("\x00binary\n", 40)
	type files map[string]string
	for name, c := range map[string]struct {
		before, after files
		executable    string
		unix          bool
		want          string
	}{
		"spaces":           {before: files{"a b/c d": "1\n"}, after: files{"a b/c d": "2\n"}, want: "a b/c d>a b/c d -1:1 +1:2"},
		"not ASCII":        {after: files{"부품.go": "1\n"}, want: ">부품.go +1:1"},
		"quotes and tabs":  {before: files{"\"a\"\tb\\": "1\n"}, unix: true, want: "\"a\"\tb\\> -1:1"},
		"rename":           {before: files{"a b": many}, after: files{"é b/c": many}, want: "a b>é b/c"},
		"rename and edit":  {before: files{"a": many + "1\n"}, after: files{"b": many + "2\n"}, want: "a>b -21:1 +21:2"},
		"last space":       {before: files{"a_test.go": many + "1\n"}, after: files{"a_test.go ": many}, unix: true, want: "a_test.go>a_test.go  -21:1"},
		"mode":             {before: files{"a": "1\n"}, after: files{"a": "1\n"}, executable: "a", want: "a>a"},
		"binary":           {before: files{"a": binary}, after: files{"a": binary + "1"}, want: "a>a"},
		"binary and mode":  {before: files{"a": binary}, after: files{"a": binary + "1"}, executable: "a", want: "a>a"},
		"binary moved too": {before: files{"a": binary}, after: files{"b": binary + "1"}, executable: "b", want: "a>b"},
		"binary deleted":   {before: files{"a": binary}, want: "a>"},
		"empty":            {after: files{"a": ""}, want: ">a"},
		"no last newline":  {before: files{"a": "1\n2"}, after: files{"a": "1\n3"}, want: "a>a -2:2 +2:3"},
		"CRLF":             {before: files{"a": "1\r\n\r\n2\r\n"}, after: files{"a": "1\r\n\r\n3\r\n"}, want: "a>a -3:2 +3:3"},
		"huge line":        {before: files{"a": "1\n"}, after: files{"a": huge + "\n"}, want: "a>a -1:1 +1:" + huge},
		"like a header": {
			before: files{"a": "-- a/b\n" + many + "-- c\n"}, after: files{"a": "++ b/b\n" + many + "++ d\n@@ -1 +1 @@\ndiff --git a/e b/e\n"},
			want: "a>a -1:-- a/b -22:-- c +1:++ b/b +22:++ d +23:@@ -1 +1 @@ +24:diff --git a/e b/e",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if c.unix && runtime.GOOS == "windows" {
				t.Skip("Windows has no such file name")
			}
			dir := t.TempDir()
			git := func(stdin string, args ...string) string {
				cmd := exec.Command("git", args...)
				cmd.Dir, cmd.Stdin = dir, strings.NewReader(stdin)
				cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_DIR="+filepath.Join(dir, ".git"))
				out, err := cmd.Output()
				must(t, err)
				return string(out)
			}
			tree := func(all files, executable string) string {
				git("", "read-tree", "--empty")
				for path, content := range all {
					mode := "100644"
					if path == executable {
						mode = "100755"
					}
					git("", "update-index", "--add", "--cacheinfo", mode, strings.TrimSpace(git(content, "hash-object", "-w", "--stdin")), path)
				}
				return strings.TrimSpace(git("", "write-tree"))
			}
			git("", "init", "--quiet")
			patch := git("", "diff-tree", "-r", "-p", "-M", "-U3", tree(c.before, ""), tree(c.after, c.executable))
			for n := 1; n <= 2; n++ {
				parsed, err := parse(strings.NewReader(strings.Repeat(patch, n)))
				must(t, err)
				var got []string
				for _, f := range parsed {
					got = append(got, f.old.path+">"+f.new.path+changedLines(" -", f.old)+changedLines(" +", f.new))
				}
				if !slices.Equal(got, slices.Repeat([]string{c.want}, n)) {
					t.Errorf("got %.200q, want %d of %.200q", got, n, c.want)
				}
			}
		})
	}
}

func changedLines(mark string, s side) (text string) {
	for _, l := range s.lines {
		if l.changed {
			text += fmt.Sprintf("%s%d:%s", mark, l.n, l.text)
		}
	}
	return text
}

func TestParseRefusesAPatchThatWasCutShort(t *testing.T) {
	const head = "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1,2 @@\n-1\n+2\n"
	for _, patch := range []string{head, head + "+3", head + "what\n"} {
		if _, err := parse(strings.NewReader(patch)); err == nil {
			t.Errorf("%q was taken", patch)
		}
	}
}
