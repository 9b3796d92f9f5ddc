package hook

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"epicloop/roles"
)

func FuzzInstallRestoresTheBytes(f *testing.F) {
	for _, text := range []string{
		"", "\n", "{}", "{\n}\n", "\ufeff{\r\n\t\"a\": 1\r\n}\r\n", `{"a":1 }`, `{ "hooks" : { } }`,
		"{\n \"hooks\": {\"Stop\": [\n ], \"Other\": []},\n \"z\": 1e3\n}", `{"hooks":{"Stop":[{"hooks":[]},{}]}}`,
		`{"hooks":{"Stop":[{"matcher":"","hooks":[{"command":"a"} , {"type":"prompt","timeout":"x"}]}]}}`,
		`{"hooks":{"Stop":[]},"hooks":{"A":[]}}`, `{"hooks":{"Stop":[],"Stop":[null]}}`, `{"hooks":null}`, `{"hooks":{"Stop":null}}`,
		"null", "[]", `{"hooks":[]}`, "{} // note",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, before string) {
		if strings.Contains(before, "epicloop") {
			t.Skip()
		}
		file := filepath.Join(t.TempDir(), "settings.json")
		if err := os.WriteFile(file, []byte(before), 0o600); err != nil {
			t.Fatal(err)
		}
		in := installer{Installation: Installation{Host: roles.Claude}}
		set := func(want []hookEntry) (string, error) {
			err := in.setHooks(file, want)
			data, _ := os.ReadFile(file)
			return string(data), err
		}
		first, moved := wantedEntries(roles.Claude, invoke(roles.Claude, "/a/epicloop", "linux")), wantedEntries(roles.Claude, invoke(roles.Claude, "/b & c/epicloop", "linux"))
		once, err := set(first)
		if err != nil {
			if once != before {
				t.Fatalf("a refused file became %q", once)
			}
			return
		}
		if !json.Valid([]byte(strings.TrimPrefix(once, "\ufeff"))) {
			t.Fatalf("not JSON: %s", once)
		}
		if twice, _ := set(first); twice != once {
			t.Fatalf("a second install changed\n%s\nto\n%s", once, twice)
		}
		text, _ := set(moved)
		got, _ := in.installed(roles.Claude, file)
		if len(got) != len(moved) || slices.ContainsFunc(moved, func(e hookEntry) bool { return !slices.ContainsFunc(got, e.equal) }) {
			t.Fatalf("after a move:\n%s", text)
		}
		if after, err := set(nil); after != before || err != nil {
			t.Fatalf("uninstall gave %q, %v", after, err)
		}
	})
}

func TestInstallCopiesTheLayout(t *testing.T) {
	file := filepath.Join(t.TempDir(), "hooks.json")
	if err := os.WriteFile(file, []byte("{\r\n\t\"a\": 1\r\n}"), 0o600); err != nil {
		t.Fatal(err)
	}
	settings, err := readSettings(file)
	if err != nil {
		t.Fatal(err)
	}
	settings.set([]hookEntry{{event: "Stop", Type: "command", invocation: invocation{Command: "a && b"}}}, func(string) bool { return false })
	want := `{
	"a": 1,
	"hooks": {
		"Stop": [
			{
				"hooks": [
					{
						"type": "command",
						"command": "a && b"
					}
				]
			}
		]
	}
}`
	if got := string(settings.content()); got != strings.ReplaceAll(want, "\n", "\r\n") {
		t.Errorf("got:\n%s", got)
	}
}

func TestHookCommand(t *testing.T) {
	for binary, want := range map[string]string{
		"/usr/bin/epicloop":                                 "/usr/bin/epicloop hook --host codex",
		"/my tools/$x/epicloop":                             "'/my tools/$x/epicloop' hook --host codex",
		"/src/go-builds/epicloop":                           "/src/go-builds/epicloop hook --host codex",
		"/tmp/go-build12/b001/exe/epicloop":                 "",
		"/c/ab/" + strings.Repeat("ab", 32) + "-d/epicloop": "",
	} {
		if got, err := (Site{binary: binary}).hookCommand(roles.Codex); got.Command != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q, %v", binary, got, err)
		}
	}
}
