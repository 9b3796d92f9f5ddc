package epicstate

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Portable returns text without the paths of this machine: one in the project or
// in a scratch tree is given from the root, and one in the user's home from "~".
// Write does this for what it adds to the books. It leaves the tracker, which must
// agree with the ledger, so an agent's reply needs this before the machine reads it.
func (e Epic) Portable(text string) string { return e.shortener(false)(text) }

// portable applies Portable to the lines of a file that are new. The rest may be
// a person's. A receipt keeps its command, by which it is matched to the tracker.
func (e Epic) portable(name string, old, content []byte) []byte {
	isJSON := strings.HasSuffix(name, ".json")
	kept := 0
	if bytes.HasPrefix(content, old) {
		kept = bytes.LastIndexByte(old, '\n') + 1
	}
	out, shorten := slices.Clone(content[:kept]), e.shortener(isJSON)
	for line := range strings.Lines(string(content[kept:])) {
		isCommand := isJSON && strings.HasPrefix(strings.TrimSpace(line), `"command":`)
		if short := shorten(line); !isCommand && short != line && (isJSON || !bytes.Contains(old, []byte(strings.TrimSpace(line)))) {
			line = short
		}
		out = append(out, line...)
	}
	return out
}

// A landmark is a folder whose path differs from one machine to the next.
type landmark struct {
	dir string
	// holdsTrees is true if each folder in dir is a work tree, and not dir itself.
	holdsTrees bool
	isHome     bool
}

// landmarks lists each folder before those that may hold it.
func (e Epic) landmarks() (marks []landmark) {
	home, _ := os.UserHomeDir()
	resolved, _ := filepath.EvalSymlinks(home)
	if scratch, err := e.ScratchDir(""); err == nil {
		marks = append(marks, landmark{dir: scratch, holdsTrees: true}, landmark{dir: resolved + strings.TrimPrefix(scratch, filepath.Clean(home)), holdsTrees: true})
	}
	marks = append(marks, landmark{dir: e.Root})
	if filepath.Base(e.Common) == ".git" {
		marks = append(marks, landmark{dir: filepath.Dir(e.Common)})
	}
	marks = append(marks, landmark{dir: filepath.Clean(home), isHome: true}, landmark{dir: resolved, isHome: true})
	return slices.DeleteFunc(slices.Compact(marks), func(m landmark) bool { return !filepath.IsAbs(m.dir) || filepath.Dir(m.dir) == m.dir })
}

// shortener returns Portable for plain text and Markdown, or for lines of JSON.
func (e Epic) shortener(isJSON bool) func(string) string {
	separator := `/`
	switch {
	case filepath.Separator == '\\' && isJSON:
		separator = `/|\\\\`
	case filepath.Separator == '\\':
		separator = `/|\\\\?`
	}
	marks := e.landmarks()
	patterns := make([]*regexp.Regexp, len(marks))
	return func(text string) string {
		for i, mark := range marks {
			// Most text names none of them, and need not pay for a pattern.
			if !strings.Contains(strings.ReplaceAll(text, `\`, ""), filepath.Base(mark.dir)) {
				continue
			}
			if patterns[i] == nil {
				patterns[i] = mark.pattern(separator)
			}
			text = mark.shorten(patterns[i], text)
		}
		return text
	}
}

// pattern matches the folder's path where it starts a word, also as a file URL
// and with Markdown's escapes. Its groups are what comes before the path, a
// separator after it, and the name after that.
func (m landmark) pattern(separator string) *regexp.Regexp {
	var dir strings.Builder
	for _, r := range filepath.ToSlash(m.dir) {
		if r == '/' {
			dir.WriteString(`(?:` + separator + `)`)
		} else {
			dir.WriteString(`\\?` + regexp.QuoteMeta(string(r)))
		}
	}
	if m.holdsTrees {
		dir.WriteString(`(?:` + separator + `)[\w.-]*\w`)
	}
	return regexp.MustCompile(`(^|[^\w./~-]|\\[nrt]|\[[\d;]*m)(?:file:\x{2060}?///?)?` + dir.String() + `(` + separator + `)?((?:\.?[\pL\d_@-]|\\_)*)`)
}

func (m landmark) shorten(pattern *regexp.Regexp, text string) string {
	return pattern.ReplaceAllStringFunc(text, func(match string) string {
		groups := pattern.FindStringSubmatch(match)
		switch before, separator, name := groups[1], groups[2], groups[3]; {
		case separator == "" && name != "":
			return match // a neighbour, whose name only starts the same
		case m.isShallow() && (name == "" || !exists(filepath.Join(m.dir, strings.ReplaceAll(name, `\`, "")))):
			return match
		case m.isHome:
			return before + "~" + separator + name
		case name == "":
			return before + "." + separator
		default:
			return before + name
		}
	})
}

// isShallow reports whether the folder is one such as /app, whose path may as well
// be a URL's. It is then taken for the folder only before a name that is in it.
func (m landmark) isShallow() bool {
	above := filepath.Dir(m.dir)
	return filepath.Dir(above) == above
}
