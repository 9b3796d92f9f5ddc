package scan

import (
	"strings"
	"testing"
)

func TestSecretFindings(t *testing.T) {
	// The secrets are put together here, so that none is written in the source.
	noise := func(n int) string { return strings.Repeat("aB3dE5gH7jK9mN2pQ4sT6vW8yZ", 3)[:n] }
	key := "-----BEGIN RSA PRIVATE KEY-----\n" + strings.Repeat(noise(64)+"\n", 3) + "-----END RSA PRIVATE KEY-----"
	added := func(file, text string) string {
		return "@ " + file + "\n+" + strings.ReplaceAll(text, "\n", "\n+") + "\n"
	}
	for text, want := range map[string]string{
		added("a_test.go", "// TODO: rotate ghp_"+noise(36)): "!secret placeholder",
		added(".env", "DB_PASSWORD="+noise(20)):              "!secret",
		added("deploy/key", key):                             "!secret",
		added("testdata/key.pem", key):                       "secret",
		added("a.go", `id := "AKIAIOSFODNN7`+`EXAMPLE"`):     "",
		added(".env", "TOKEN=ghp_"+strings.Repeat("x", 36)):  "",
		added("db.yml", "url: postgres://app:password@db"):   "",
	} {
		found := sketch(t, text).scan(t)
		if rules(found) != want {
			t.Errorf("%q: want %q, got %+v", text, want, found)
		}
		for _, f := range found {
			if strings.Contains(f.Text, noise(8)) {
				t.Errorf("%q holds the secret", f.Text)
			}
		}
	}
}
