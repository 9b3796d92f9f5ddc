package installs

import (
	"bytes"
	"path/filepath"
	"strings"
)

// A move takes the paths in one folder to the same places in another.
type move struct{ from, to string }

// path returns where a path goes, and whether it is in the folder at all.
func (m move) path(name string) (string, bool) {
	rel, err := filepath.Rel(m.from, name)
	if err != nil || !filepath.IsLocal(rel) {
		return name, false
	}
	return filepath.Join(m.to, rel), true
}

// text moves the paths that a file spells out, plainly or in a quoted string.
func (m move) text(content []byte) []byte {
	content = replacePath(content, m.from, m.to)
	if filepath.Separator == '\\' {
		content = replacePath(content, filepath.ToSlash(m.from), filepath.ToSlash(m.to))
		content = replacePath(content, strings.ReplaceAll(m.from, `\`, `\\`), strings.ReplaceAll(m.to, `\`, `\\`))
	}
	return content
}

// replacePath replaces a folder's path, but not that of a neighbour whose name
// only starts the same.
func replacePath(content []byte, from, to string) []byte {
	var out []byte
	for {
		before, after, found := bytes.Cut(content, []byte(from))
		if out = append(out, before...); !found {
			return out
		}
		whole := len(after) == 0 || strings.IndexByte("/\\\"':; \t\r\n", after[0]) >= 0
		if whole && (len(out) == 0 || !inName(out[len(out)-1])) {
			out = append(out, to...)
		} else {
			out = append(out, from...)
		}
		content = after
	}
}

func inName(b byte) bool {
	return 'a' <= b|0x20 && b|0x20 <= 'z' || '0' <= b && b <= '9' || b == '_' || b == '-' || b == '.'
}
