package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/pflag"

	"epicloop/hook"
	"epicloop/roles"
)

func installHooksCommand() command {
	return command{
		name: "install-hooks", group: groupSetUp,
		summary: "Let Claude Code and Codex call epicloop in this project",
		about: "It adds hooks to .claude/settings.local.json or .codex/hooks.json, and a short skill, and keeps\n" +
			"them out of \"git status\". Other settings stay as they are; no permission or trust is granted.\n" +
			"A session that is not bound to an epic is not affected.",
		example: "epicloop install-hooks\nepicloop install-hooks --host codex --user",
		setup: func(flags *pflag.FlagSet) action {
			hosts := hostsFlag(flags, "the default is those on PATH")
			user := flags.Bool("user", false, "install in your own settings, for every project")
			asJSON := jsonFlag(flags)
			return func(c *console, _ []string) (err error) {
				if len(*hosts) == 0 {
					if *hosts, err = hook.HostsOnPath(); err != nil {
						return err
					}
				}
				err = changeHooks(c, *hosts, *asJSON, "already installed in", func(site hook.Site, host roles.Host) (hook.Installation, error) {
					return site.Install(host, *user)
				})
				if err == nil && !*asJSON {
					fmt.Fprintln(c.out, "\nCheck the set-up with \"epicloop doctor\". To start an epic in a session, type\n"+
						"\"/epicloop SLUG\" in Claude Code or \"$epicloop SLUG\" in Codex.")
				}
				return err
			}
		},
	}
}

// changeHooks applies change for each host, even if it fails for one, and says what it did.
func changeHooks(c *console, hosts []roles.Host, asJSON bool, unchanged string, change func(hook.Site, roles.Host) (hook.Installation, error)) error {
	site, err := hook.FindSite()
	if err != nil {
		return err
	}
	var all []hook.Installation
	var problems []error
	for _, host := range hosts {
		done, err := change(site, host)
		all, problems = append(all, done), append(problems, err)
		if asJSON {
			continue
		}
		if err == nil && len(done.Changes) == 0 {
			fmt.Fprintf(c.out, "%s: %s %s\n", host, unchanged, done.Settings)
		}
		for _, line := range done.Changes {
			fmt.Fprintf(c.out, "%s: %s\n", host, line)
		}
		for _, line := range done.Steps {
			fmt.Fprintf(c.out, "%s: to do: %s\n", host, line)
		}
	}
	if asJSON {
		problems = append(problems, printJSON(c, all))
	}
	return errors.Join(slices.CompactFunc(problems, func(a, b error) bool { return fmt.Sprint(a) == fmt.Sprint(b) })...)
}
