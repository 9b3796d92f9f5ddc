package main

import (
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"epicloop/internal/shell"
)

// flagsAgain spells out the flags that were given, each after a space, for a command
// that is printed. Those with the names in except are left out.
func flagsAgain(flags *pflag.FlagSet, except ...string) string {
	var line strings.Builder
	flags.Visit(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			switch {
			case slices.Contains(except, flag.Name):
			case flag.Value.Type() != "bool":
				line.WriteString(" --" + flag.Name + " " + shell.Quote(value))
			case value == "true":
				line.WriteString(" --" + flag.Name)
			}
		}
	})
	return line.String()
}

// flagsToGoOn leaves out what the run remembers, and what serves only once.
func flagsToGoOn(flags *pflag.FlagSet) string {
	return flagsAgain(flags, "slug", "host", "mode", "verify", "allow-red", "takeover", "stash", "dry-run", "spec", "plan", "format",
		"no-tdd", "skip-plan-validation", "skip-review", "skip-security", "skip-qa")
}
