package hook

import (
	"cmp"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"epicloop/hook/codexapp"
)

// checkCodex asks Codex itself whether it would run the hooks, since it skips
// those that it does not trust without a word.
func (h hookSurvey) checkCodex() (checks []Check) {
	server := exec.Command("codex", "app-server")
	server.Dir = h.dir
	view, err := codexapp.Inspect(server)
	if err != nil {
		return []Check{h.check("hook trust", Warn, "could not ask: "+err.Error(), `start Codex here and look under "/hooks"`)}
	}
	if on := cmp.Or(view.Config.Features.Hooks, view.Config.Features.OldName); on != nil && !*on {
		return []Check{h.check("hooks enabled", Fail, "all hooks are turned off", `remove "hooks = false" or "codex_hooks = false" from [features] in Codex's config.toml`)}
	}
	ours := slices.DeleteFunc(view.Hooks, func(hook codexapp.Hook) bool { return !h.owns(h.host, hook.Command) })
	trusted := slices.ContainsFunc([]string{h.dir, h.root, h.mainRoot}, func(dir string) bool { return view.Config.Projects[dir].Trust == "trusted" })
	const askTrust = `start Codex here and answer yes to "Trust this folder?"`
	switch {
	case trusted:
		checks = append(checks, h.check("project trust", OK, "trusted", ""))
	case len(ours) == 0:
		checks = append(checks, h.check("project trust", Fail, "Codex loads no hooks from a project that it does not trust", askTrust))
	default:
		checks = append(checks, h.check("project trust", Warn, "in a project that Codex does not trust, the agent can only read", askTrust))
	}
	for _, warning := range view.Warnings {
		checks = append(checks, h.check("settings", Warn, warning, "fix the file that Codex names"))
	}
	if trusted || len(ours) > 0 {
		checks = append(checks, h.checkCodexTrust(ours))
	}
	return checks
}

func (h hookSurvey) checkCodexTrust(ours []codexapp.Hook) Check {
	fail := func(fix, format string, event string) Check {
		return h.check("hook trust", Fail, fmt.Sprintf(format, event), fix)
	}
	for _, want := range wantedEntries(h.host, "") {
		loaded := slices.DeleteFunc(slices.Clone(ours), func(hook codexapp.Hook) bool { return !strings.EqualFold(hook.Event, want.event) })
		switch {
		case len(loaded) == 0:
			return fail(h.reinstall(h.entries[0].file), "Codex does not load the %s hook", want.event)
		case len(loaded) > 1:
			return fail(fmt.Sprintf("keep one of %s and %s", loaded[0].Key, loaded[1].Key), "Codex loads the %s hook twice", want.event)
		case !loaded[0].Enabled:
			return fail(`start Codex here and turn it on under "/hooks"`, "the %s hook is turned off", want.event)
		case loaded[0].Trust == "untrusted" || loaded[0].Trust == "modified":
			return fail(trustStep, "the %s hook is "+loaded[0].Trust+", so Codex skips it", want.event)
		}
	}
	return h.check("hook trust", OK, "trusted", "")
}
