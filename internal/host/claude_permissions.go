package host

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"epicloop/internal/shell"
)

// claudeSettings are those that a headless turn adds to the user's. As settings
// the rules stay whole; --allowedTools would split them at commas.
type claudeSettings struct {
	Permissions claudeRules `json:"permissions"`
	// Sandbox turns none on. In the user's own, a command that a rule allows could
	// otherwise leave it just by asking.
	Sandbox map[string]bool `json:"sandbox,omitempty"`
	// Claude Code's own skills, and its advice on commits, take 9 KB of each request.
	NoBundledSkills bool `json:"disableBundledSkills"`
	GitAdvice       bool `json:"includeGitInstructions"`
}

type claudeRules struct {
	Allow   []string `json:"allow,omitempty"`
	Deny    []string `json:"deny,omitempty"`
	Folders []string `json:"additionalDirectories,omitempty"`
}

// claudePermissions returns the flags that say which tools the agent has, and
// what it may do with them.
func claudePermissions(r Turn) []string {
	mode, rules := "--permission-mode=acceptEdits", engineerRules
	if r.BooksOnly {
		mode, rules = "--permission-mode=dontAsk", booksRules
	}
	settings := claudeSettings{NoBundledSkills: true}
	if r.SkipPermissions {
		mode = "--dangerously-skip-permissions"
	} else {
		settings.Permissions, settings.Sandbox = rules(r).with(r), map[string]bool{"allowUnsandboxedCommands": false}
	}
	encoded, _ := json.Marshal(settings)
	return []string{mode, "--tools=" + strings.Join(claudeTools(r), ","), "--settings=" + string(encoded)}
}

// claudeTools lists the built-in tools that a role needs, and those that the user
// has a rule for. Claude Code passes over a name that it does not have.
func claudeTools(r Turn) []string {
	tools := []string{"Bash", "PowerShell", "Read", "Edit", "Write"}
	if !r.BooksOnly {
		// With ToolSearch, those after it and the MCP servers' are sent only as names.
		tools = append(tools, "Skill", "Agent", "ToolSearch", "WebFetch", "WebSearch", "NotebookEdit", "TaskStop", "LSP")
	}
	for _, allowed := range r.AllowTools {
		if name, _, _ := strings.Cut(allowed, "("); !slices.Contains(tools, name) && !strings.HasPrefix(name, "mcp__") {
			tools = append(tools, name)
		}
	}
	return tools
}

func engineerRules(r Turn) claudeRules {
	rules := claudeRules{Allow: shellRules(slices.Concat(patterns(buildCommands, " *"), patterns(projectPrograms, "")))}
	if !sandboxInSettings(r.Dir) { // which these would widen
		rules.Allow, rules.Folders = append(rules.Allow, "WebFetch", "WebSearch"), []string{os.TempDir()}
	}
	return rules
}

// denials forbid what reaches outside the project. A denial beats any other rule,
// so none is made of what a person has allowed.
func denials(r Turn) []string {
	wanted := slices.Clone(r.AllowTools)
	for _, line := range r.Commands {
		wanted = append(wanted, commandRules(line)...)
	}
	return slices.DeleteFunc(shellRules(patterns(outwardCommands, "*")), func(denial string) bool {
		return slices.ContainsFunc(wanted, func(allowed string) bool { return covers(denial, allowed) })
	})
}

// covers reports whether a rule, read as a pattern, matches the text of another.
func covers(pattern, text string) bool {
	return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$").MatchString(text)
}

func booksRules(r Turn) claudeRules {
	rules := claudeRules{Allow: shellRules(patterns(testCommands, " *"))}
	if r.Probes {
		rules.Allow = append(rules.Allow, shellRules(patterns(probeCommands, " *"))...)
	}
	if r.EpicDir != "" {
		rules.Allow = append(rules.Allow, rule("Edit", folderPattern(r.EpicDir)))
	}
	if !slices.ContainsFunc(r.AllowTools, func(allowed string) bool { return strings.HasPrefix(allowed, "mcp__") }) {
		rules.Deny = []string{"mcp__*"} // which also leaves them out of the request
	}
	return rules
}

// with adds what every role may do. Read-only commands need no rule: Claude Code
// allows them, and knows better than a pattern which options write.
func (rules claudeRules) with(r Turn) claudeRules {
	for _, line := range r.Commands {
		rules.Allow = append(rules.Allow, commandRules(strings.TrimSpace(line))...)
	}
	rules.Allow = slices.Concat(forBothShells(rules.Allow), r.AllowTools, []string{"Read(//**)"})
	rules.Deny = slices.DeleteFunc(forBothShells(append(rules.Deny, denials(r)...)), func(denial string) bool {
		return slices.ContainsFunc(r.AllowTools, func(allowed string) bool { return covers(denial, allowed) })
	})
	return rules
}

// forBothShells repeats each rule of the Bash tool for the PowerShell tool, which
// has rules of its own.
func forBothShells(rules []string) []string {
	both := slices.Clone(rules)
	for _, rule := range rules {
		if command, ok := strings.CutPrefix(rule, "Bash("); ok {
			both = append(both, "PowerShell("+command)
		}
	}
	return both
}

func shellRules(commands []string) (rules []string) {
	for _, command := range commands {
		rules = append(rules, rule("Bash", command))
	}
	return rules
}

func claudeAllowed(r Turn) string {
	if r.Opinion || r.SkipPermissions {
		return ""
	}
	may := "edit the project, read any file, and run its checks, its ./scripts, the usual build tools, file commands, git mv, git rm and read-only git"
	mayNot := "commit, push, publish, deploy or install outside the project"
	if r.BooksOnly {
		may, mayNot = "read any file, edit the epic's folder, and run read-only commands, the checks and the usual test runners and linters", "change anything else"
	}
	if r.Probes {
		may += ", and try the code out with python, node, go run or cargo run"
	}
	if len(r.AllowTools) > 0 {
		may += ", and use " + strings.Join(r.AllowTools, ", ")
	}
	return "You may " + may + ", but not " + mayNot + "; keep commands plain, for one with a loop, $(…), a leading NAME=value or cd before git may be refused."
}

// commandRules allows a check. One that is a single command may also be run with
// more arguments, to narrow it to one test.
func commandRules(line string) []string {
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
	if slices.Equal(parts, []string{line}) {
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
