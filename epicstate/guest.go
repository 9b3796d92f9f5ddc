package epicstate

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// No one layout suits every project's formatter and linter, and they read no
// .gitignore but the root's. So what epicloop writes tells them to leave it
// alone, and none of the project's own settings is touched.

// toolSettings are files that a tool prefers to the project's own, being nearer.
var toolSettings = []struct {
	name, content string
	// An older version of some tools would lint the file and not obey it, so that
	// one is written only where the npm package is installed in a version that does.
	npmPackage string
	sinceMajor int
}{
	// Prettier formats JSON even without a pragma, unless it is taken for Markdown.
	{name: ".prettierrc", content: `{ "requirePragma": true, "parser": "markdown" }`},
	{name: ".markdownlint.json", content: `{ "default": false }`},
	{"eslint.config.mjs", `export default [{ ignores: ["**"] }];`, "eslint", 10},
	{"biome.json", `{ "root": false, "files": { "includes": ["!**"] } }`, "@biomejs/biome", 2},
}

// keepToolsOut gives a folder the toolSettings. One that is there already stays.
func (p Project) keepToolsOut(dir, tmpDir string) error {
	for _, tool := range toolSettings {
		file := filepath.Join(dir, tool.name)
		if _, err := os.Lstat(file); err == nil || tool.npmPackage != "" && p.installedMajor(tool.npmPackage) < tool.sinceMajor {
			continue
		}
		if err := replaceFile(file, tmpDir, []byte(tool.content+"\n"), false); err != nil {
			return err
		}
	}
	return nil
}

// installedMajor returns the major version of an npm package of the project's, or 0.
func (p Project) installedMajor(npmPackage string) int {
	var manifest struct{ Version string }
	content, _ := os.ReadFile(filepath.Join(p.Root, "node_modules", npmPackage, "package.json"))
	_ = json.Unmarshal(content, &manifest)
	major, _, _ := strings.Cut(manifest.Version, ".")
	number, _ := strconv.Atoi(major)
	return number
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
