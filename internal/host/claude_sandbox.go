package host

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// claudeConfinement finds out whether the user has turned the sandbox on. Only
// the transcript shows it if that was done with --settings or a device's policy.
func claudeConfinement(s Session) (Confinement, error) {
	if s.ID != "" {
		s.Dir = cmp.Or(os.Getenv("CLAUDE_PROJECT_DIR"), s.Dir) // a hook's directory follows the agent's "cd"
	}
	on, read := sandboxInTranscript(s.Transcript, s.Read)
	return Confinement{On: on || sandboxInSettings(s.Dir), Read: read}, nil
}

// sandboxInSettings reads sandbox.enabled for a session that started in dir. The
// strongest file that has it decides.
func sandboxInSettings(dir string) (on bool) {
	for _, path := range claudeSettingsFiles(dir) {
		var settings struct {
			Sandbox struct {
				Enabled *bool `json:"enabled"`
			} `json:"sandbox"`
		}
		content, _ := os.ReadFile(path)
		if json.Unmarshal(bytes.TrimPrefix(content, []byte("\ufeff")), &settings) == nil && settings.Sandbox.Enabled != nil {
			on = *settings.Sandbox.Enabled
		}
	}
	return on
}

// claudeSettingsFiles lists where a session in dir looks for settings, weakest first.
func claudeSettingsFiles(dir string) []string {
	user := claudeFolder()
	files := []string{filepath.Join(user, "settings.json"), filepath.Join(dir, ".claude", "settings.json")}
	for _, root := range slices.Compact([]string{dir, mainCheckout(dir)}) {
		files = append(files, filepath.Join(root, ".claude", "settings.local.json"))
	}
	managed := cmp.Or(map[string]string{
		"darwin": "/Library/Application Support/ClaudeCode", "windows": `C:\Program Files\ClaudeCode`,
	}[runtime.GOOS], "/etc/claude-code")
	dropIns, _ := filepath.Glob(filepath.Join(managed, "managed-settings.d", "*.json"))
	// The last is the copy that Claude Code keeps of an organisation's settings.
	return slices.Concat(files, []string{filepath.Join(managed, "managed-settings.json")}, dropIns, []string{filepath.Join(user, "remote-settings.json")})
}

func claudeFolder() string {
	home, _ := os.UserHomeDir()
	return cmp.Or(os.Getenv(claudeHome), filepath.Join(home, ".claude"))
}

// mainCheckout returns the root of the repository's first work tree, or dir if
// there is none. It starts no git, for it is on the path of every Stop.
func mainCheckout(dir string) string {
	for at := dir; at != filepath.Dir(at); at = filepath.Dir(at) {
		marker := filepath.Join(at, ".git")
		if _, err := os.Stat(marker); err != nil {
			continue
		}
		// A linked work tree has a file there: "gitdir: MAIN/.git/worktrees/NAME".
		content, _ := os.ReadFile(marker)
		link, _ := strings.CutPrefix(strings.TrimSpace(string(content)), "gitdir: ")
		if main, _, linked := strings.Cut(link, "/.git/worktrees/"); linked && filepath.IsAbs(main) {
			return filepath.Clean(main)
		} else if linked {
			return filepath.Join(at, main)
		}
		return at
	}
	return dir
}

// sandboxInTranscript looks from an offset on for the description of the sandbox,
// which goes with the first prompt after it is turned on. It returns where the next
// search can begin.
func sandboxInTranscript(path string, from int64) (on bool, read int64) {
	type row struct {
		Attachment struct{ Type, Content string } `json:"attachment"`
	}
	f, err := open(path)
	if err != nil {
		return false, 0
	}
	defer f.Close()
	if f.resume(from) != from {
		from = 0 // the file was cut or rewritten
	}
	for text := range f.after(from) {
		if r, ok := decode[row](text, `"sandbox_instructions"`); ok && r.Attachment.Type == "sandbox_instructions" && r.Attachment.Content != "" {
			return true, f.end
		}
	}
	if f.err != nil {
		return false, from
	}
	return false, f.end
}
