package config

import (
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"epicloop/internal/host"
)

const sample = `notify: notify-send epicloop
notify-seconds: 2.5
allow-tools: [WebFetch]
prices:
  big: &big {input: 3, output: 15, cache-read: 0.30, cache-write: }
  twin: *big
`

func TestParseReadsAFileHoweverItWasSaved(t *testing.T) {
	price := Price{Input: new(3.0), Output: new(15.0), CacheRead: new(0.3)}
	want := Config{Prices{"big": price, "twin": price}, "notify-send epicloop", 2.5, []string{"WebFetch"}}
	for _, text := range []string{sample, "\ufeff" + sample, strings.ReplaceAll(sample, "\n", "\r\n"), "---\n# mine\n" + strings.TrimSpace(sample)} {
		if got, err := Parse("config.yaml", []byte(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("Parse(%q) = %+v, %v", text, got, err)
		}
	}
	if got := want.NotifyTimeout(); got != 2500*time.Millisecond {
		t.Errorf("timeout is %v", got)
	}
}

func TestParseNamesTheFault(t *testing.T) {
	for text, want := range map[string]string{
		"notfy: x":                      "c:1: unknown key \"notfy\"\nhint: did you mean \"notify\"?",
		"notify: a\nnotify: b":          `c:2: "notify" is already set on line 1`,
		"notify: [a, b]":                "c:1: notify must be one shell command",
		"allow-tools: WebFetch":         "c:1: allow-tools must be a list",
		"notify-seconds: -1":            "c:1: notify-seconds must be a number",
		"prices:\n  m:\n    input: $3":  `c:3: input must be a number from 0 to 1000000, not "$3"`,
		"prices:\n  m:\n    input: 1,5": `not "1,5"`,
		"prices: {m: {input: .nan}}":    "input must be a number",
		"prices: {m: {cache_read: 1}}":  `did you mean "cache-read"?`,
		"prices: {m: 3}":                `c:1: "key: value" pairs`,
		"prices:\n\tm: 3":               "c is not valid yaml: line 2",
	} {
		if _, err := Parse("c", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%q) = %v, want %q", text, err, want)
		}
	}
}

func TestLoadFindsTheUsersFile(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("XDG_CONFIG_HOME", dir)
	if c, err := Load(); err != nil || c.Notify != "" || c.NotifyTimeout() != 10*time.Second {
		t.Fatalf("with no file: %+v, %v", c, err)
	}
	if err := os.Mkdir(filepath.Join(dir, "epicloop"), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(Path(), []byte(sample), 0o644); err != nil {
		t.Fatal(err)
	}
	if c, err := Load(); err != nil || c.Notify == "" {
		t.Errorf("with a file: %+v, %v", c, err)
	}
	// A relative path would let a project supply the file.
	t.Setenv("XDG_CONFIG_HOME", ".")
	if path := Path(); path != "" && !filepath.IsAbs(path) {
		t.Errorf("Path() = %q", path)
	}
}

func TestPriceIsNeverGuessed(t *testing.T) {
	price := Price{Input: new(3.0), Output: new(15.0)}
	if usd, ok := price.Of(host.Usage{Input: 2e6, Output: 1e5}); !ok || math.Abs(usd-7.5) > 1e-9 {
		t.Errorf("got %v, %v", usd, ok)
	}
	if usd, ok := price.Of(host.Usage{Input: 1, CacheRead: 1}); ok {
		t.Errorf("cached tokens with no price cost %v", usd)
	}
}
