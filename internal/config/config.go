// Package config reads the user's own settings. They are never taken from a
// project, since they name commands to run and tools to allow.
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"epicloop/internal/host"
	"epicloop/internal/spell"
)

// A Config is the user's config.yaml. The zero Config is that of no file.
type Config struct {
	Prices Prices
	// Notify is a shell command that gets each notification on its input.
	Notify        string
	NotifySeconds float64
	// AllowTools are permission rules for the agents of a headless run.
	AllowTools []string
}

// NotifyTimeout is how long the notify command may take.
func (c Config) NotifyTimeout() time.Duration {
	if c.NotifySeconds == 0 {
		return 10 * time.Second
	}
	return time.Duration(c.NotifySeconds * float64(time.Second))
}

// Prices maps a model's name to its price.
type Prices map[string]Price

// A Price is dollars for a million tokens of each kind; nil if it is not given.
type Price struct{ Input, Output, CacheRead, CacheWrite *float64 }

// Of returns what the tokens cost. It reports false if some are of a kind that
// has no price, for a guess would be taken for a figure.
func (p Price) Of(u host.Usage) (usd float64, ok bool) {
	prices := []*float64{p.Input, p.Output, p.CacheRead, p.CacheWrite}
	for i, tokens := range []int64{u.Input, u.Output, u.CacheRead, u.CacheWrite} {
		if prices[i] != nil {
			usd += float64(tokens) * *prices[i] / 1e6
		} else if tokens > 0 {
			return 0, false
		}
	}
	return usd, true
}

// Path returns where the file is, or would be; "" if the user has no home.
func Path() string {
	dir := os.Getenv("XDG_CONFIG_HOME")
	if !filepath.IsAbs(dir) {
		home, _ := os.UserHomeDir()
		if home == "" {
			return ""
		}
		dir = filepath.Join(home, ".config")
	}
	return filepath.Join(dir, "epicloop", "config.yaml")
}

// Load reads the user's file, which need not exist.
func Load() (Config, error) {
	path := Path()
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Config{}, nil
	}
	if err != nil {
		return Config{}, err
	}
	return Parse(path, content)
}

// Parse reads a file's content; name is used in messages.
func Parse(name string, content []byte) (Config, error) {
	var doc yaml.Node
	if err := yaml.Unmarshal(content, &doc); err != nil {
		return Config{}, fmt.Errorf("%s is not valid %w\nhint: indent with spaces, and put a command in quotes if it holds \": \"", name, err)
	}
	if len(doc.Content) == 0 {
		return Config{}, nil
	}
	var c Config
	err := keys(doc.Content[0], map[string]reader{
		"prices":         c.readPrices,
		"notify":         value(&c.Notify, "one shell command"),
		"notify-seconds": number(func(n float64) { c.NotifySeconds = n }),
		"allow-tools":    value(&c.AllowTools, "a list, such as [WebFetch]"),
	})
	if err != nil {
		return Config{}, fmt.Errorf("%s:%w", name, err)
	}
	return c, nil
}

// A reader takes the value of one key. Its error starts with the line number.
type reader func(key string, node *yaml.Node) error

func (c *Config) readPrices(_ string, node *yaml.Node) error {
	c.Prices = Prices{}
	return pairs(node, func(model, node *yaml.Node) error {
		var p Price
		err := keys(node, map[string]reader{
			"input":       number(func(n float64) { p.Input = &n }),
			"output":      number(func(n float64) { p.Output = &n }),
			"cache-read":  number(func(n float64) { p.CacheRead = &n }),
			"cache-write": number(func(n float64) { p.CacheWrite = &n }),
		})
		c.Prices[model.Value] = p
		return err
	})
}

func value[T any](into *T, want string) reader {
	return func(key string, node *yaml.Node) error {
		if node.Decode(into) != nil {
			return fmt.Errorf("%d: %s must be %s", node.Line, key, want)
		}
		return nil
	}
}

func number(set func(float64)) reader {
	return func(key string, node *yaml.Node) error {
		var n float64
		if err := node.Decode(&n); err != nil || !(n >= 0 && n <= 1e6) {
			return fmt.Errorf("%d: %s must be a number from 0 to 1000000, not %q\nhint: write only digits and a point, as in 2.50", node.Line, key, node.Value)
		}
		set(n)
		return nil
	}
}

// keys reads a mapping whose keys must all be known.
func keys(node *yaml.Node, readers map[string]reader) error {
	return pairs(node, func(key, node *yaml.Node) error {
		if read := readers[key.Value]; read != nil && node.ShortTag() == "!!null" {
			return nil
		} else if read != nil {
			return read(key.Value, node)
		}
		known := slices.Sorted(maps.Keys(readers))
		hint := "use one of " + strings.Join(known, ", ")
		if near := spell.Nearest(key.Value, known); near != "" {
			hint = fmt.Sprintf("did you mean %q?", near)
		}
		return fmt.Errorf("%d: unknown key %q\nhint: %s", key.Line, key.Value, hint)
	})
}

func pairs(node *yaml.Node, visit func(key, value *yaml.Node) error) error {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if node.Kind != yaml.MappingNode && node.ShortTag() != "!!null" {
		return fmt.Errorf("%d: \"key: value\" pairs are expected here\nhint: a line looks like \"notify-seconds: 5\", and a price like \"my-model: {input: 3, output: 15}\"", node.Line)
	}
	seen := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key := pair[0]
		if line, twice := seen[key.Value]; twice {
			return fmt.Errorf("%d: %q is already set on line %d\nhint: remove one of them", key.Line, key.Value, line)
		}
		seen[key.Value] = key.Line
		if err := visit(key, pair[1]); err != nil {
			return err
		}
	}
	return nil
}
