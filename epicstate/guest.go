package epicstate

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
)

// No one layout suits every project's formatter and linter, and they read no
// .gitignore but the root's. So what epicloop writes tells them to leave it
// alone, and none of the project's own settings is touched.

// keepToolsOut gives a folder the settings that prettier and markdownlint-cli2
// prefer to the project's, being nearer. One that is there already stays.
func keepToolsOut(dir, tmpDir string) error {
	for name, content := range map[string]string{
		// Prettier formats JSON even without a pragma, unless it is taken for Markdown.
		".prettierrc":        `{ "requirePragma": true, "parser": "markdown" }` + "\n",
		".markdownlint.json": `{ "default": false }` + "\n",
	} {
		file := filepath.Join(dir, name)
		if _, err := os.Lstat(file); err == nil {
			continue
		}
		if err := replaceFile(file, tmpDir, []byte(content), false); err != nil {
			return err
		}
	}
	return nil
}

// markGenerated has GitHub fold all in an epic's folder but the plan and its
// documents, so that a review is about the work.
func markGenerated(dir, tmpDir string) error {
	file := filepath.Join(dir, ".gitattributes")
	if _, err := os.Lstat(file); err == nil {
		return nil
	}
	return replaceFile(file, tmpDir, []byte("* linguist-generated\n/tracker.md -linguist-generated\n/docs/** -linguist-generated\n"), false)
}

// compact puts JSON on one line, since it is for programs and would swell a diff.
func compact(content []byte) []byte {
	var line bytes.Buffer
	if err := json.Compact(&line, content); err != nil {
		return content
	}
	return append(line.Bytes(), '\n')
}

// unlintedMark speaks to markdownlint-cli, which reads only the root's settings,
// and to ruff, which formats the Python in code blocks.
const unlintedMark = "<!-- markdownlint-disable-file -->\n<!-- fmt:off -->\n"

func isUnlinted(markdown []byte) bool {
	return bytes.Contains(markdown, []byte("<!-- markdownlint-disable-file -->"))
}

// unlinted puts the mark under a document's title, if it has one.
func unlinted(markdown []byte) []byte {
	if isUnlinted(markdown) {
		return markdown
	}
	at, inFrontMatter := 0, false
	for line := range bytes.Lines(markdown) {
		if string(line) == "---\n" && (at == 0 || inFrontMatter) {
			inFrontMatter = !inFrontMatter
		}
		if at += len(line); !inFrontMatter && bytes.HasPrefix(line, []byte("# ")) && bytes.HasSuffix(line, []byte("\n")) {
			return slices.Concat(markdown[:at], []byte("\n"+unlintedMark), markdown[at:])
		}
	}
	return markdown
}
