package hook

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"epicloop/epicstate"
	"epicloop/internal/host"
	"epicloop/roles"
	"epicloop/templates/skill"
)

// memoSuffix names the file beside a host's settings that holds their
// wasEmpty, when there is any, so that Uninstall can restore every byte.
const memoSuffix = ".epicloop"

// An Installation says what Install or Uninstall did for one host.
type Installation struct {
	Host     roles.Host `json:"host"`
	Settings string     `json:"settings"` // the file that has, or had, the hooks
	Changes  []string   `json:"changes"`
	Steps    []string   `json:"steps"` // left for the user
}

// An installer edits the files of one host.
type installer struct {
	Site
	Installation
}

func (s Site) installer(host roles.Host, user bool) (*installer, error) {
	in := &installer{s, Installation{host, s.show(s.placement(host, user).settings), []string{}, []string{}}}
	if !user && s.root == "" {
		return in, fmt.Errorf("%s is not in a git repository\nhint: go to your project or run \"git init\"; --user works anywhere", s.dir)
	}
	return in, nil
}

// Install adds epicloop's hooks and skill to the project's settings for host,
// or to the user's. It grants no permission and no trust, and a second call
// changes nothing.
func (s Site) Install(host roles.Host, user bool) (Installation, error) {
	in, err := s.installer(host, user)
	if err == nil {
		err = in.install(user)
	}
	return in.Installation, err
}

// Uninstall undoes Install, and keeps whatever else the files have gained since.
func (s Site) Uninstall(host roles.Host, user bool) (Installation, error) {
	in, err := s.installer(host, user)
	if err == nil {
		err = in.uninstall(user)
	}
	for _, file := range s.hookFiles(host) {
		if entries, _ := s.installed(host, file); len(entries) > 0 && err == nil {
			in.step("%s still has the hooks: %s", s.show(file), s.removal(host, file))
		}
	}
	return in.Installation, err
}

// installed returns epicloop's handlers in a settings file.
func (s Site) installed(host roles.Host, file string) ([]hookEntry, error) {
	settings, err := readSettings(file)
	if err != nil {
		return nil, err
	}
	entries := slices.DeleteFunc(settings.entries(), func(e hookEntry) bool { return !s.owns(host, e.String()) })
	if root := pluginRoot(host, file); root != "" {
		for i := range entries {
			entries[i].invocation = entries[i].inPlugin(host, root)
		}
	}
	return entries, nil
}

// upkeep says how to run an install or uninstall command on file.
func (s Site) upkeep(command string, host roles.Host, file string) string {
	switch {
	case pluginRoot(host, file) != "":
		return pluginUpkeep(command, host)
	case file == s.placement(host, true).settings:
		return fmt.Sprintf(`run "epicloop %s --host %s --user"`, command, host)
	case file == s.placement(host, false).settings && !s.tracked(file):
		return fmt.Sprintf(`run "epicloop %s --host %s"`, command, host)
	}
	return "edit " + s.show(file)
}

func (s Site) removal(host roles.Host, file string) string {
	return s.upkeep("uninstall-hooks", host, file)
}

func (in *installer) step(format string, args ...any) {
	in.Steps = append(in.Steps, fmt.Sprintf(format, args...))
}

func (in *installer) install(user bool) error {
	if file := in.pluginHooks(in.Host); file != "" {
		in.Settings = in.show(file)
		in.step("to use this binary in place of the plugin's, %s and install the hooks again", in.removal(in.Host, file))
		return nil
	}
	command, err := in.hookCommand(in.Host)
	if err != nil {
		return err
	}
	place, project := in.placement(in.Host, user), in.placement(in.Host, false)
	want := wantedEntries(in.Host, command)
	if !user {
		for _, file := range in.settingsFiles(in.Host) {
			entries, _ := in.installed(in.Host, file) // doctor reports a broken file
			if len(entries) > 0 && (file != place.settings || in.tracked(file)) {
				return in.yieldTo(file, slices.EqualFunc(entries, want, hookEntry.equal))
			}
		}
		if in.tracked(place.settings) {
			return fmt.Errorf("git tracks %s, and the hooks name a path on this machine\nhint: run \"epicloop install-hooks --host %s --user\"", in.show(place.settings), in.Host)
		}
	}
	if err := in.setHooks(place.settings, want); err != nil {
		return err
	}
	if len(in.Changes) > 0 {
		in.step("%s", host.Named(in.Host).Settings.AfterInstall)
	}
	if err := in.setSkill(place.skill, []byte(skill.Text)); err != nil {
		return err
	}
	if !user {
		return in.setExcluded(true)
	}
	if in.root != "" && project.settings != place.settings && !in.tracked(project.settings) {
		return in.uninstall(false) // or each event would be handled twice
	}
	return nil
}

// yieldTo leaves the project to the hooks in file, since a second set would run too.
func (in *installer) yieldTo(file string, current bool) error {
	if !current {
		in.step("%s has hooks that differ from this binary's, and was left alone: to change them, %s", in.show(file), in.upkeep("install-hooks", in.Host, file))
	}
	in.Settings = in.show(file)
	own := in.placement(in.Host, false)
	if !in.tracked(own.settings) && own.settings != file {
		if file == in.placement(in.Host, true).settings {
			return in.uninstall(false)
		}
		if err := in.setHooks(own.settings, nil); err != nil {
			return err
		}
	}
	return errors.Join(in.setSkill(own.skill, []byte(skill.Text)), in.setExcluded(true))
}

func (in *installer) uninstall(user bool) error {
	place := in.placement(in.Host, user)
	if err := in.setHooks(place.settings, nil); err != nil {
		return err
	}
	for _, file := range []string{place.skill, filepath.Join(filepath.Dir(place.settings), skillFile)} {
		if err := in.setSkill(file, nil); err != nil {
			return err
		}
	}
	if user {
		return nil
	}
	return in.setExcluded(false)
}

func (in *installer) setHooks(file string, want []hookEntry) error {
	settings, err := readSettings(file)
	if err != nil {
		return err
	}
	// A new file is indented like package.json, which the project's formatter passes.
	if len(membersOf(&settings.top)) == 0 && in.mainRoot != "" {
		if model, err := readSettings(filepath.Join(in.mainRoot, "package.json")); err == nil && model.indent != "" {
			settings.indent = model.indent
		}
	}
	memo, _ := os.ReadFile(file + memoSuffix)
	var remembered map[string]string
	if json.Unmarshal(memo, &remembered) == nil {
		maps.Copy(settings.wasEmpty, remembered)
	}
	settings.set(want, func(command string) bool { return in.owns(in.Host, command) })
	if memo = nil; len(want) > 0 && len(settings.wasEmpty) > 0 {
		memo, _ = json.Marshal(settings.wasEmpty)
	}
	if _, err := replaceFile(file+memoSuffix, memo); err != nil {
		return err
	}
	return in.put("hooks", file, settings.content(), len(want) > 0)
}

// setSkill writes or removes the skill, unless the user has made it their own.
func (in *installer) setSkill(file string, text []byte) error {
	old, err := os.ReadFile(file)
	if err == nil && (!bytes.Contains(old, []byte(skill.Mark)) || in.tracked(file)) {
		return nil
	}
	if err := in.put("skill", file, text, text != nil); err != nil || text != nil {
		return err
	}
	for range strings.Split(skillFile, "/") { // up to the host's own folder
		file = filepath.Dir(file)
		if info, err := os.Lstat(file); err == nil && info.IsDir() {
			_ = os.Remove(file) // fails unless it is empty
		}
	}
	return nil
}

func (in *installer) put(what, file string, content []byte, adding bool) error {
	changed, err := replaceFile(file, content)
	switch {
	case changed && adding:
		in.Changes = append(in.Changes, fmt.Sprintf("wrote the %s to %s", what, in.show(file)))
	case changed:
		in.Changes = append(in.Changes, fmt.Sprintf("removed the %s from %s", what, in.show(file)))
	}
	return err
}

// setExcluded keeps the project's files out of "git status", or stops doing so.
func (in *installer) setExcluded(excluded bool) error {
	name := filepath.Base(in.placement(in.Host, false).settings)
	block := fmt.Appendf(nil, "# epicloop install-hooks\n/.%[1]s/%[2]s\n/.%[1]s/%[2]s%[3]s\n/.%[1]s/skills/epicloop/\n", in.Host, name, memoSuffix)
	text, err := os.ReadFile(in.exclude)
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	case bytes.Contains(text, block) == excluded:
		return nil
	case excluded:
		text = slices.Concat(block, text) // first, since the last line may lack its newline
	default:
		text = bytes.Replace(text, block, nil, 1)
	}
	_, err = replaceFile(in.exclude, append([]byte{}, text...))
	return err
}

// replaceFile gives a file its content in one step, or removes it if content
// is nil, and reports whether that was a change. It keeps the file's mode, and
// writes through a link.
func replaceFile(path string, content []byte) (bool, error) {
	old, err := os.ReadFile(path)
	missing := errors.Is(err, fs.ErrNotExist)
	switch {
	case err != nil && !missing:
		return false, err
	case missing == (content == nil) && bytes.Equal(old, content):
		return false, nil
	case missing:
		if _, err := os.Lstat(path); err == nil {
			return false, fmt.Errorf("%s is a link to a file that does not exist\nhint: create that file, or remove the link", path)
		}
	default:
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return false, err
		}
	}
	if content == nil {
		err = os.Remove(path)
	} else {
		err = epicstate.WriteFile(path, content)
	}
	return err == nil, err
}
