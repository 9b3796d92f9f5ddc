package git

import (
	"os"
	"slices"
	"strings"
	"sync"
)

// falseVariable holds "false" for --config-env, which unlike -c takes a name with "=" in it.
const falseVariable = "EPICLOOP_FALSE"

// hookSettings matches the names of the settings that add hooks to a commit.
const hookSettings = `core\.hookspath|hook\..*\.event`

// lastSettings holds, for each work tree, what readSettings last returned.
var lastSettings sync.Map

// readSettings returns the user's settings for hooks and signing, each as its name,
// a line end and its value. Most repositories have none.
func (r Repo) readSettings() ([]string, error) {
	out, err := r.Run("config", "-z", "--get-regexp", `^(commit\.gpgsign|`+hookSettings+`)$`)
	if err != nil && !saidNo(err) {
		return nil, err
	}
	lastSettings.Store(r.Root, fields(out))
	return fields(out), nil
}

// withoutHooks returns the options that keep a command from running hooks. Since
// git 2.54 a hook can also be a hook.<name>.command, which ignores core.hooksPath.
// That version turns one off only by its name, which is taken from the settings as they
// were last read. Later ones also turn off a whole event, which covers a hook added since.
func (r Repo) withoutHooks(command string) []string {
	if command == "config" {
		return nil // it runs none, and must see the user's own core.hooksPath
	}
	args := []string{"-c", "core.hooksPath=" + os.DevNull}
	if slices.Contains(strings.Fields(hooklessCommands), command) {
		return args
	}
	for event := range strings.FieldsSeq(hookEvents) {
		args = append(args, "-c", "hook."+event+".enabled=false")
	}
	last, _ := lastSettings.Load(r.Root)
	settings, known := last.([]string)
	if !known {
		settings, _ = r.readSettings() // if git cannot read them, the command fails too
	}
	for _, setting := range settings {
		name, _, _ := strings.Cut(setting, "\n")
		if hook, ok := strings.CutSuffix(name, ".event"); ok {
			args = append(args, "--config-env="+hook+".enabled="+falseVariable)
		}
	}
	return args
}

const (
	// hooklessCommands write no ref and no index, and so are spared the look-up.
	hooklessCommands = "version var rev-parse rev-list log show cat-file ls-files ls-tree merge-base for-each-ref check-ignore hash-object"
	// hookEvents are those that epicloop's commands can bring about.
	hookEvents = `pre-commit prepare-commit-msg commit-msg post-commit pre-merge-commit post-merge post-checkout post-rewrite
		pre-push reference-transaction post-index-change pre-auto-gc`
)
