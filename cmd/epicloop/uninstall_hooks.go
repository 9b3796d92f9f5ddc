package main

import (
	"github.com/spf13/pflag"

	"epicloop/hook"
	"epicloop/internal/host"
	"epicloop/roles"
)

func uninstallHooksCommand() command {
	return command{
		name: "uninstall-hooks", group: groupSetUp,
		summary: "Take out what install-hooks added",
		about:   "Other settings, and the epics, stay as they are.",
		example: "epicloop uninstall-hooks\nepicloop uninstall-hooks --user",
		setup: func(flags *pflag.FlagSet) action {
			hosts := hostsFlag(flags, "the default is both")
			user := flags.Bool("user", false, "remove them from your own settings instead of the project's")
			asJSON := jsonFlag(flags)
			return func(c *console, _ []string) error {
				if len(*hosts) == 0 {
					*hosts = host.Names()
				}
				return changeHooks(c, *hosts, *asJSON, "nothing to remove from", func(site hook.Site, name roles.Host) (hook.Installation, error) {
					return site.Uninstall(name, *user)
				})
			}
		},
	}
}
