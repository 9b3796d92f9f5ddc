package main

import (
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"epicloop/epicstate"
	"epicloop/internal/report/display"
	"epicloop/internal/verify"
)

func verifyCommand() command {
	return command{
		name: "verify", group: groupLooking,
		summary: "Run every done task's checks again, without a model",
		about: `It prints the commands of the tracker and the receipts, then runs them. While a run is open, and in
an agent's shell, only those that a person approved run.

It exits 1 if a check fails or is not run, or if a done task has no receipt.`,
		example: "epicloop verify --slug login\nepicloop verify --each --json\nepicloop verify --dry-run",
		setup: func(flags *pflag.FlagSet) action {
			slug, asJSON := slugFlag(flags), jsonFlag(flags)
			options := verify.Options{Agent: epicstate.ThisShell().Agent}
			flags.BoolVar(&options.Each, "each", false, "check each task at its own commit, in a scratch worktree, and repeat its proof")
			flags.BoolVar(&options.AllowNoReceipt, "allow-no-receipt", false, "accept tasks that were done without epicloop, if their checks pass")
			dryRun := flags.Bool("dry-run", false, "list the commands, and run none")
			return func(c *console, _ []string) error {
				view, err := findView(*slug)
				if err == nil && view.Away != "" {
					err = fmt.Errorf("the work of %s is on the branch %s\nhint: run \"git switch %[2]s\" first", view.Slug, view.Away)
				}
				if err == nil && options.Each {
					err = view.Epic.RequireGit()
				}
				if err != nil {
					return err
				}
				for _, problem := range view.Problems {
					fmt.Fprintln(c.err, "warning:", display.Clean(problem))
				}
				return prove(c, verify.Plan(view, options), *dryRun, *asJSON)
			}
		},
	}
}

func prove(c *console, proof *verify.Proof, dryRun, asJSON bool) error {
	lines := c.out
	if asJSON {
		lines = c.err
	}
	fmt.Fprint(lines, proof.DescribeCommands())
	summary := "This was a dry run, and nothing was run.\n"
	if !dryRun {
		ctx, stop := handleSignals(func() bool { return false })
		defer stop()
		err := proof.Run(ctx, func(task, command string) {
			fmt.Fprintln(c.err, strings.TrimSpace("Checking "+task)+":", display.Line(command))
		})
		if ctx.Err() != nil {
			return fmt.Errorf("interrupted, so %s is not proved", proof.Slug)
		} else if err != nil {
			return err
		}
		summary = proof.Describe()
	}
	if !asJSON {
		fmt.Fprint(c.out, summary)
	} else if err := printJSON(c, proof); err != nil {
		return err
	}
	if !dryRun && !proof.Proved {
		return exitCode(1)
	}
	return nil
}
