package host

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"epicloop/internal/host/codexapp"
)

// pluginID names the plugin of a release archive, and then its marketplace.
const pluginID = "epicloop@epicloop"

// Plugin says how a host treats a release archive that is installed as a plugin.
type Plugin struct {
	RootVariable string // stands for the plugin's folder in a handler
	Remove       string // the command that uninstalls it
	// Find returns the plugin's folder if it is turned on for the project, or else
	// "". It is given the user's settings folder.
	Find func(folder string, project Installed) string
}

// findClaudePlugin reads Claude Code's own records, since an IDE puts no CLI on PATH.
func findClaudePlugin(folder string, project Installed) (root string) {
	var settings struct{ EnabledPlugins map[string]bool }
	for _, file := range project.Files {
		_ = json.Unmarshal(file.JSON, &settings) // a stronger file overwrites what it names
	}
	var records struct {
		Plugins map[string][]struct{ InstallPath, ProjectPath string }
	}
	text, _ := os.ReadFile(filepath.Join(folder, "plugins", "installed_plugins.json"))
	if !settings.EnabledPlugins[pluginID] || json.Unmarshal(text, &records) != nil {
		return ""
	}
	for _, record := range records.Plugins[pluginID] {
		if record.ProjectPath == "" {
			root = record.InstallPath
		} else if record.ProjectPath == project.Dir || slices.Contains(project.Roots, record.ProjectPath) {
			return record.InstallPath
		}
	}
	return root
}

func findCodexPlugin(_ string, project Installed) string {
	server := exec.Command(findCodex(), "app-server")
	server.Dir = project.Dir
	view, _ := codexapp.Inspect(server) // a Codex that cannot be asked has no hooks to show
	for _, hook := range view.Hooks {
		if hook.Plugin == pluginID {
			return filepath.Dir(filepath.Dir(hook.File))
		}
	}
	return ""
}
