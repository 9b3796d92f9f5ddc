package host

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"epicloop/internal/shell"
)

// claudePermissions returns the flags that say what the agent may do. Reading
// the project and read-only git need no rule: Claude Code allows them, and
// knows better than a pattern which options write.
func claudePermissions(r Turn) []string {
	if r.SkipPermissions {
		return []string{"--dangerously-skip-permissions"}
	}
	mode, allow := "acceptEdits", append([]string{}, r.AllowTools...)
	if r.BooksOnly {
		mode, allow = "dontAsk", append(allow, "Read(//**)")
	}
	if r.EpicDir != "" {
		tool := "Read" // from a worktree, it lies outside the agent's directory
		if r.BooksOnly {
			tool = "Edit"
		}
		allow = append(allow, rule(tool, folderPattern(r.EpicDir)))
	}
	for _, line := range r.Commands {
		allow = append(allow, commandRules(strings.TrimSpace(line), !r.BooksOnly)...)
	}
	// As settings the rules stay whole; --allowedTools would split them at commas.
	settings, _ := json.Marshal(map[string]map[string][]string{"permissions": {"allow": allow}})
	return []string{"--permission-mode=" + mode, "--settings=" + string(settings)}
}

// commandRules allows a check. With anyArguments, one that is a single command
// may also be run with more arguments, to narrow it to one test.
func commandRules(line string, anyArguments bool) []string {
	if line == "" {
		return nil
	}
	// Claude Code matches a line that changes directory command by command.
	parts := shell.Parts(line)
	commands := slices.Compact(append([]string{line}, parts...))
	var rules []string
	for _, command := range commands {
		rules = append(rules, rule("Bash", command))
	}
	if anyArguments && slices.Equal(parts, []string{line}) {
		rules = append(rules, rule("Bash", line+" *"))
	}
	return rules
}

// folderPattern matches all that is in dir. The syntax is gitignore's, with a
// second slash for the root, and a Windows drive as its first folder.
func folderPattern(dir string) string {
	if drive := filepath.VolumeName(dir); strings.HasSuffix(drive, ":") {
		dir = "/" + strings.ToLower(drive[:1]) + dir[len(drive):]
	}
	literal := strings.NewReplacer(`\`, `\\`, `*`, `\*`, `[`, `\[`, `]`, `\]`)
	return "/" + literal.Replace(filepath.ToSlash(dir)) + "/**"
}

func rule(tool, content string) string {
	return tool + "(" + strings.NewReplacer(`\`, `\\`, `(`, `\(`, `)`, `\)`).Replace(content) + ")"
}
