//go:build unix

package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"epicloop/internal/config"
)

// TestNotificationRecipes runs the manual's recipes with only jq and stand-ins
// on the PATH. Each stand-in prints what it was given.
func TestNotificationRecipes(t *testing.T) {
	jq, err := exec.LookPath("jq")
	if err != nil {
		t.Skip("jq is not on PATH")
	}
	bin := t.TempDir()
	manual, err := os.ReadFile(filepath.Join("..", "..", "docs", "notifications.md"))
	if err == nil {
		err = os.Symlink(jq, filepath.Join(bin, "jq"))
	}
	for _, name := range []string{"notify-send", "osascript", "curl"} {
		if err == nil {
			err = os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\nprintf '[%s]' \"$@\"; /bin/cat\n"), 0o755)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	const message = `e: $(echo x) \"<!here>\" \\n`
	want := []string{`[e: $(echo x) "&lt;!here>" &#92;n]`, `[e: $(echo x) "<!here>" \n]`, `TOPIC]e: $(echo x) "<!here>" \n`, `"text": "` + message + `"`}
	recipes := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(manual, -1)
	if len(recipes) != len(want) {
		t.Fatalf("the manual has %d recipes", len(recipes))
	}
	for i, recipe := range recipes {
		user, err := config.Parse("recipe", recipe[1])
		if err != nil {
			t.Fatal(err)
		}
		cmd := exec.Command("/bin/sh", "-c", user.Notify)
		cmd.Env, cmd.Stdin = []string{"PATH=" + bin}, strings.NewReader(`{"message": "`+message+`"}`)
		if out, err := cmd.CombinedOutput(); err != nil || !bytes.Contains(out, []byte(want[i])) {
			t.Errorf("%s\ngave %s (%v)\nwant %s", user.Notify, out, err, want[i])
		}
	}
}
