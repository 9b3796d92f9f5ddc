package main

import (
	"fmt"
	"runtime/debug"

	"github.com/spf13/pflag"
)

// version is set by the release build.
var version string

func versionCommand() command {
	return command{
		name: "version", group: groupSetUp,
		summary: "Print the version",
		example: "epicloop version",
		setup: func(flags *pflag.FlagSet) action {
			asJSON := jsonFlag(flags)
			return func(c *console, _ []string) error {
				if *asJSON {
					return printJSON(c, map[string]string{"version": buildVersion()})
				}
				fmt.Fprintln(c.out, "epicloop", buildVersion())
				return nil
			}
		},
	}
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}
