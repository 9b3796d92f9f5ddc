package main

import (
	"embed"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"epicloop/epicstate"
	"epicloop/internal/host"
	"epicloop/internal/importer"
	"epicloop/internal/report/display"
	"epicloop/roles"
)

//go:embed completions
var completions embed.FS

func shells() []string { return []string{"bash", "zsh", "fish"} }

func completionCommand() command {
	return command{
		name: "completion", group: groupSetUp, args: "SHELL", minArgs: 1, maxArgs: 1,
		summary: "Print the completion script for bash, zsh or fish",
		about:   "It completes commands, flags, their values, slugs and task ids. Put the example's line for your\nshell in its start-up file; in zsh, after compinit.",
		example: "eval \"$(epicloop completion bash)\"\neval \"$(epicloop completion zsh)\"\nepicloop completion fish | source",
		setup: func(*pflag.FlagSet) action {
			return func(c *console, args []string) error {
				script, err := completions.ReadFile("completions/epicloop." + strings.ToLower(args[0]))
				if err != nil {
					return usagef("there is no completion for %q\nhint: use one of %s", args[0], strings.Join(shells(), ", "))
				}
				_, err = c.out.Write(script)
				return err
			}
		},
	}
}

// anyFile is the one candidate that leaves a word to the shell's file names.
const anyFile = ":files"

// candidatesCommand is what the completion scripts call.
func candidatesCommand() command {
	return command{
		name: "candidates", hidden: true, args: "WORD...", minArgs: 1, maxArgs: anyNumber,
		summary: "List what the last word of a command line may become, each with a tab and its description",
		example: "epicloop candidates -- retry --slug login T",
		setup: func(*pflag.FlagSet) action {
			return func(c *console, words []string) error {
				before, word := words[:len(words)-1], words[len(words)-1]
				for _, candidate := range candidates(before, word) {
					if candidate == anyFile || strings.HasPrefix(candidate, word) {
						fmt.Fprintln(c.out, candidate)
					}
				}
				return nil
			}
		},
	}
}

func candidates(before []string, word string) []string {
	if len(before) == 0 {
		return commandNames()
	}
	cmd, err := findCommand(before[0])
	if err != nil || cmd.hidden {
		return nil
	}
	flags, _ := cmd.flagSet()
	if flag := valueFlag(flags, before[len(before)-1]); flag != nil {
		return flagValues(cmd, flag, "")
	}
	if name, _, ok := strings.Cut(word, "="); ok && valueFlag(flags, name) != nil {
		return flagValues(cmd, valueFlag(flags, name), name+"=")
	}
	_ = flags.Parse(before[1:]) // what comes before a mistake still counts
	if args := strings.Fields(cmd.args); !strings.HasPrefix(word, "-") && flags.NArg() < len(args) {
		return argValues(flags, strings.Trim(args[flags.NArg()], "[]"))
	}
	var names []string
	flags.VisitAll(func(flag *pflag.Flag) {
		if _, usage := pflag.UnquoteUsage(flag); !flag.Hidden {
			names = append(names, described("--"+flag.Name, usage))
		}
	})
	return append(names, described("--help", "explain the command"))
}

func described(candidate, text string) string { return candidate + "\t" + display.Fit(text, 70) }

func commandNames() []string {
	var names []string
	for _, cmd := range commands() {
		if !cmd.hidden {
			names = append(names, described(cmd.name, cmd.summary))
		}
	}
	return names
}

// valueFlag returns the flag that word names, if that takes a value.
func valueFlag(flags *pflag.FlagSet, word string) *pflag.Flag {
	name, isFlag := strings.CutPrefix(word, "--")
	if flag := flags.Lookup(name); isFlag && flag != nil && flag.NoOptDefVal == "" {
		return flag
	}
	return nil
}

func flagValues(cmd command, flag *pflag.Flag, prefix string) []string {
	var values []string
	switch kind, _ := pflag.UnquoteUsage(flag); {
	case kind == "file":
		return []string{anyFile}
	case flag.Name == "slug" && cmd.name != "init":
		project, _ := epicstate.FindProject(".")
		values = project.Slugs()
	case flag.Name == "host":
		for _, name := range host.Names() {
			values = append(values, string(name))
		}
	case flag.Name == "mode":
		for _, mode := range roles.Modes() {
			if mode != roles.PlanningMode || cmd.name != "run" {
				values = append(values, string(mode))
			}
		}
	case flag.Name == "role":
		for _, role := range roles.All() {
			values = append(values, string(role)+"=")
		}
	case flag.Name == "format" && cmd.name == "report":
		values = []string{"html", "markdown"}
	case flag.Name == "format":
		values = importer.Formats()
	}
	for i := range values {
		values[i] = prefix + values[i]
	}
	return values
}

// argValues goes by the name that help gives an argument.
func argValues(flags *pflag.FlagSet, arg string) []string {
	switch arg {
	case "COMMAND":
		return commandNames()
	case "SHELL":
		return shells()
	case "SOURCE":
		return []string{anyFile}
	case "TASK":
		slug, _ := flags.GetString("slug")
		return taskIDs(slug)
	}
	return nil
}

func taskIDs(slug string) []string {
	epic, err := findEpic(slug)
	if err != nil {
		return nil
	}
	t, err := epic.Tracker()
	if err != nil {
		return nil
	}
	var ids []string
	for _, task := range t.Plan.Tasks {
		ids = append(ids, described(task.ID, string(task.Status)+": "+task.Title))
	}
	return ids
}
