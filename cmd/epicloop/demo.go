package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"epicloop/internal/demo"
	"epicloop/internal/loop"
)

func demoCommand() command {
	return command{
		name: "demo", group: groupSetUp,
		summary: "Watch a scripted agent's false \"all tests pass\" get caught",
		about:   "It makes a small project in a temporary folder, and calls no model.",
		example: "epicloop demo\nepicloop demo --keep",
		setup: func(flags *pflag.FlagSet) action {
			keep := flags.Bool("keep", false, "keep the project, to try status, log and report on it")
			return func(c *console, _ []string) error {
				dir, err := os.MkdirTemp("", "epicloop-demo-")
				if err != nil {
					return err
				}
				if *keep {
					defer fmt.Fprintln(c.out, "The project is in", filepath.Join(dir, "calc"))
				} else {
					defer os.RemoveAll(dir)
				}
				return demo.Run(loop.Self, dir, c.out)
			}
		},
	}
}
