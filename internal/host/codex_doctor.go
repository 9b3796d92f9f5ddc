package host

import (
	"cmp"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"epicloop/internal/host/codexapp"
)

// diagnoseCodex asks Codex itself whether it would run the hooks, since it skips
// those that it does not trust without a word.
func diagnoseCodex(in Installed) []Diagnosis {
	server := exec.Command("codex", "app-server")
	server.Dir = in.Dir
	view, err := codexapp.Inspect(server)
	if err != nil {
		return []Diagnosis{{Subject: "hook trust", Text: "could not ask: " + err.Error(), Fix: `start Codex here and look under "/hooks"`}}
	}
	if on := cmp.Or(view.Config.Features.Hooks, view.Config.Features.OldName); on != nil && !*on {
		return []Diagnosis{hooksOff(`remove "hooks = false" or "codex_hooks = false" from [features] in Codex's config.toml`)}
	}
	ours := slices.DeleteFunc(view.Hooks, func(hook codexapp.Hook) bool { return !in.Owns(hook.Command) })
	trusted := slices.ContainsFunc(append([]string{in.Dir}, in.Roots...), func(dir string) bool { return view.Config.Projects[dir].Trust == "trusted" })
	project := Diagnosis{Subject: "project trust", Fix: `start Codex here and answer yes to "Trust this folder?"`}
	switch {
	case trusted:
		project.Text, project.Fix = "trusted", ""
	case len(ours) == 0:
		project.Text, project.Fatal = "Codex loads no hooks from a project that it does not trust", true
	default:
		project.Text = "in a project that Codex does not trust, the agent can only read"
	}
	found := []Diagnosis{project}
	for _, warning := range view.Warnings {
		found = append(found, Diagnosis{Subject: "settings", Text: warning, Fix: "fix the file that Codex names"})
	}
	if trusted || len(ours) > 0 {
		found = append(found, codexHookTrust(in, ours))
	}
	return found
}

func codexHookTrust(in Installed, ours []codexapp.Hook) Diagnosis {
	for _, event := range in.Events {
		fail := func(fix, format string) Diagnosis {
			return Diagnosis{Subject: "hook trust", Text: fmt.Sprintf(format, event.Name), Fix: fix, Fatal: true}
		}
		loaded := slices.DeleteFunc(slices.Clone(ours), func(hook codexapp.Hook) bool { return !strings.EqualFold(hook.Event, event.Name) })
		switch {
		case len(loaded) == 0:
			return fail(in.Reinstall, "Codex does not load the %s hook")
		case len(loaded) > 1:
			return fail(fmt.Sprintf("keep one of %s and %s", loaded[0].Key, loaded[1].Key), "Codex loads the %s hook twice")
		case !loaded[0].Enabled:
			return fail(`start Codex here and turn it on under "/hooks"`, "the %s hook is turned off")
		case loaded[0].Trust == "untrusted" || loaded[0].Trust == "modified":
			return fail(codexTrustStep, "the %s hook is "+loaded[0].Trust+", so Codex skips it")
		}
	}
	return Diagnosis{Subject: "hook trust", Text: "trusted"}
}
