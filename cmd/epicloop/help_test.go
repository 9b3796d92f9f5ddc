package main

import (
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"
)

// TestExamples holds each example in the help to its command's flags and arguments.
func TestExamples(t *testing.T) {
	for _, cmd := range commands() {
		var help strings.Builder
		if code := execute(&console{out: &help, err: &help}, []string{cmd.name, "--help"}); code != 0 || !strings.Contains(help.String(), "Example:\n  ") {
			t.Errorf("%s --help exits %d:\n%s", cmd.name, code, &help)
		}
		script, err := syntax.NewParser().Parse(strings.NewReader(cmd.example), cmd.name)
		if err != nil {
			t.Fatal(err)
		}
		shown := false
		for node := range syntax.Preorder(script) {
			call, ok := node.(*syntax.CallExpr)
			if !ok {
				continue
			}
			var words []string
			for _, word := range call.Args {
				words = append(words, cmd.example[word.Pos().Offset():word.End().Offset()])
			}
			if !slices.Equal(words[:min(len(words), 2)], []string{"epicloop", cmd.name}) {
				continue
			}
			shown = true
			flags, _ := cmd.flagSet()
			if err := flags.Parse(words[2:]); err != nil || flags.NArg() < cmd.minArgs || cmd.maxArgs != anyNumber && flags.NArg() > cmd.maxArgs {
				t.Errorf("the example %q is not valid: %v", words, err)
			}
		}
		if !shown {
			t.Errorf("%s has no example", cmd.name)
		}
	}
}
