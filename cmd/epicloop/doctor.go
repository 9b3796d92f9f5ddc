package main

import (
	"fmt"
	"slices"
	"text/tabwriter"

	"github.com/spf13/pflag"

	"epicloop/hook"
)

func doctorCommand() command {
	return command{
		name: "doctor", group: groupSetUp,
		summary: "Check that the loop can run here, and say how to fix what cannot",
		about:   "It changes no setting, and exits 1 if a check fails. A warning is not a failure.",
		example: "epicloop doctor\nepicloop doctor --host codex --json",
		setup: func(flags *pflag.FlagSet) action {
			hosts := hostsFlag(flags, "the default is those that are on PATH or have hooks")
			asJSON := jsonFlag(flags)
			return func(c *console, _ []string) error {
				site, err := hook.FindSite()
				if err != nil {
					return err
				}
				checks := append(site.Diagnose(*hosts...), epicChecks()...)
				return reportDiagnosis(c, checks, *asJSON)
			}
		},
	}
}

type diagnosis struct {
	Ready  bool         `json:"ready"`
	Checks []hook.Check `json:"checks"`
}

func reportDiagnosis(c *console, checks []hook.Check, asJSON bool) error {
	d := diagnosis{!slices.ContainsFunc(checks, func(check hook.Check) bool { return check.Level == hook.Fail }), checks}
	show := printDiagnosis
	if asJSON {
		show = printJSON[diagnosis]
	}
	if err := show(c, d); err != nil || d.Ready {
		return err
	}
	return exitCode(1)
}

func printDiagnosis(c *console, d diagnosis) error {
	table := tabwriter.NewWriter(c.out, 0, 0, 2, ' ', 0)
	for _, check := range d.Checks {
		fmt.Fprintf(table, "%s\t%s\t%s\n", check.Level, check.Name, check.Text)
		if check.Fix != "" {
			fmt.Fprintf(table, "\t\tfix: %s\n", check.Fix)
		}
	}
	if d.Ready {
		fmt.Fprintln(table, "\nReady.")
	} else {
		fmt.Fprintln(table, "\nNot ready.")
	}
	return table.Flush()
}
