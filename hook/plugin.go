package hook

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"epicloop/internal/host"
	"epicloop/roles"
	"epicloop/templates/skill"
)

// PluginFiles returns the files that make a folder a plugin for every host, and a
// marketplace that offers it. The folder must also have the binary, in bin.
func PluginFiles(version, goos string) map[string][]byte {
	type object = map[string]any
	const about = "Keeps the agent working through an epic until its checks pass"
	files, author := map[string][]byte{skillFile: []byte(skill.InPlugin())}, object{"name": "epicloop"}
	add := func(name string, content object) {
		files[name], _ = json.MarshalIndent(content, "", "  ") // strings and numbers always encode
	}
	// Both hosts read this one.
	add(".claude-plugin/marketplace.json", object{
		"name": "epicloop", "description": about, "owner": author,
		"plugins": []object{{"name": "epicloop", "source": "./", "description": about}},
	})
	for _, name := range host.Names() {
		settings := host.Named(name).Settings
		binary := "${" + settings.Plugin.RootVariable + "}/" + pluginBinary(goos)
		command := invocation{Command: binary, Args: strings.Fields(hookArguments(name))}
		if !settings.TakesArguments {
			command = invocation{Command: `"` + binary + `"` + hookArguments(name)}
			if goos == "windows" {
				command.Windows = "& " + command.Command
			}
		}
		events := object{}
		for _, entry := range wantedEntries(name, command) {
			events[entry.event] = []object{{"hooks": []hookEntry{entry}}}
		}
		add(pluginHooksFile(name), object{"hooks": events})
		add("."+string(name)+"-plugin/plugin.json", object{
			"name": "epicloop", "version": version, "description": about, "author": author,
			"skills": "./skills/", "hooks": "./" + pluginHooksFile(name),
		})
	}
	return files
}

func pluginBinary(goos string) string {
	if goos == "windows" {
		return "bin/epicloop.exe"
	}
	return "bin/epicloop"
}

func pluginHooksFile(name roles.Host) string { return "hooks/" + string(name) + ".json" }

// pluginRoot returns the folder of the plugin whose hooks are in file, or "" if
// that is a file of settings.
func pluginRoot(name roles.Host, file string) string {
	if root, ok := strings.CutSuffix(file, filepath.FromSlash("/"+pluginHooksFile(name))); ok {
		return root
	}
	return ""
}

// pluginHooks returns the hooks' file of the plugin that a host would load here, or "".
func (s Site) pluginHooks(name roles.Host) string {
	folder := filepath.Dir(s.placement(name, true).settings)
	// Both hosts copy a plugin here, so one that has none need not be asked.
	if copies, _ := os.ReadDir(filepath.Join(folder, "plugins", "cache", "epicloop", "epicloop")); len(copies) == 0 {
		return ""
	}
	root := host.Named(name).Settings.Plugin.Find(folder, s.describe(name))
	if root == "" {
		return ""
	}
	return filepath.Join(root, pluginHooksFile(name))
}

// hookFiles lists the plugin's file, if there is one, and then settingsFiles.
func (s Site) hookFiles(name roles.Host) []string {
	if file := s.pluginHooks(name); file != "" {
		return append([]string{file}, s.settingsFiles(name)...)
	}
	return s.settingsFiles(name)
}

// inPlugin fills in the plugin's folder, as its host does.
func (i invocation) inPlugin(name roles.Host, root string) invocation {
	fill := strings.NewReplacer("${"+host.Named(name).Settings.Plugin.RootVariable+"}", filepath.ToSlash(root)).Replace
	return invocation{fill(i.Command), i.Args, fill(i.Windows)}
}

// copiedTo reports whether the plugin in root has this very program.
func (s Site) copiedTo(root string) bool {
	ours, err := os.ReadFile(s.binary)
	theirs, _ := os.ReadFile(filepath.Join(root, pluginBinary(runtime.GOOS)))
	return err == nil && bytes.Equal(ours, theirs)
}

// pluginUpkeep says how to do to the plugin what an install or uninstall command
// does to hooks.
func pluginUpkeep(command string, name roles.Host) string {
	remove := fmt.Sprintf("run %q", host.Named(name).Settings.Plugin.Remove)
	if command == "uninstall-hooks" {
		return remove
	}
	return remove + ", and install the plugin from this release"
}

func (h hookSurvey) byPlugin() bool {
	return len(h.entries) > 0 && pluginRoot(h.host, h.entries[0].file) != ""
}
