package git

import (
	"os"
	"slices"
	"strings"
	"sync"
)

// falseVariable holds "false" for --config-env, which unlike -c takes a name with "=" in it.
const falseVariable = "EPICLOOP_FALSE"

// hookNames holds, for each work tree, the names of its configured hooks.
var hookNames sync.Map

// withoutHooks returns the options that keep a command from running hooks. Since
// git 2.54 a hook can also be a hook.<name>.command, which ignores core.hooksPath.
// That version turns one off only by its name, which is looked up once. Later ones
// also turn off a whole event, which covers a hook that has been added since.
func (r Repo) withoutHooks(command string) []string {
	args := []string{"-c", "core.hooksPath=" + os.DevNull}
	if slices.Contains(strings.Fields(hooklessCommands), command) {
		return args
	}
	for event := range strings.FieldsSeq(hookEvents) {
		args = append(args, "-c", "hook."+event+".enabled=false")
	}
	known, ok := hookNames.Load(r.Root)
	if !ok {
		known, _ = r.Run("config", "-z", "--name-only", "--get-regexp", `^hook\..*\.event$`) // none is an error too
		hookNames.Store(r.Root, known)
	}
	keys, _ := known.(string)
	for _, key := range fields(keys) {
		args = append(args, "--config-env="+strings.TrimSuffix(key, "event")+"enabled="+falseVariable)
	}
	return args
}

const (
	// hooklessCommands write no ref and no index, and so are spared the look-up.
	hooklessCommands = "config version var rev-parse rev-list log show cat-file ls-files ls-tree merge-base for-each-ref check-ignore hash-object"
	// hookEvents are those that epicloop's commands can bring about.
	hookEvents = `pre-commit prepare-commit-msg commit-msg post-commit pre-merge-commit post-merge post-checkout post-rewrite
		pre-push reference-transaction post-index-change pre-auto-gc`
)
