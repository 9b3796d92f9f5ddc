package shell

import (
	"os/exec"
	"slices"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// english are words that sentences have, and commands seldom do.
	english = "the that this these should must is are was be been sure when then and or with without still no not it its " +
		"can cannot does has have of by to from for in on an " + outcomes
	// outcomes end a sentence that starts like a command.
	outcomes = "passes succeeds works returns exits prints shows fails exists compiles correctly successfully manually cleanly"
	// openers start a sentence, and name no program.
	openers = "manual manually visual visually check verify run ensure confirm inspect review see tests all tbd todo yes"
	// subcommands follow the name of a tool, which need not be installed yet.
	subcommands = "run exec test tests compose build check lint fmt format install migrate status mocha jest"
	// builtins are not on the PATH.
	builtins = ". : [ alias builtin cd command echo eval exec exit false getopts hash kill mapfile popd printf pushd pwd read " +
		"set shift shopt source test trap true type ulimit umask unset wait"
)

// isProse reports whether what parses as a script is words for a reader. A
// program that is missing is not enough, for a task may be about to install it.
func isProse(file *syntax.File) bool {
	first := true
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.FuncDecl, *syntax.DeclClause:
			first = false // it may provide the program
		case *syntax.CallExpr:
			if len(node.Args) > 0 && isSentence(node, first && len(node.Assigns) == 0) {
				return true
			}
			first = false
		}
	}
	return false
}

// isSentence judges one command. Only of the first in a script is it known where
// its program would be found.
func isSentence(call *syntax.CallExpr, first bool) bool {
	name := call.Args[0].Lit()
	if len(name) > 1 && strings.HasSuffix(name, ":") {
		return true
	}
	if name == "" || among(name, "echo printf : grep") {
		return false
	}
	// Bare are the arguments that are not quoted, an option, or an option's value.
	var bare []string
	options, afterOption := false, false
	for _, arg := range call.Args[1:] {
		word := arg.Lit()
		if word == "--" {
			break
		}
		option := strings.HasPrefix(word, "-")
		if !option && (!afterOption || among(word, outcomes+" should must")) {
			bare = append(bare, strings.TrimRight(word, ".,"))
		}
		options, afterOption = options || option, option
	}
	signs := len(slices.DeleteFunc(slices.Clone(bare), func(word string) bool { return !among(word, english) }))
	if strings.Contains(name, "/") { // the project's own program may take any words
		return slices.Contains(bare, "should") || len(bare) > 0 && among(bare[0], outcomes)
	}
	if signs > 1 || slices.ContainsFunc(bare, func(word string) bool { return among(word, "the that sure is are should must") }) ||
		len(bare) > 0 && among(bare[len(bare)-1], outcomes) {
		return true
	}
	if !first || among(name, builtins) {
		return false
	}
	initial := []rune(name)[0]
	suspect := signs > 0 || among(strings.ToLower(strings.TrimRight(name, ".,")), openers+" "+english) || initial > unicode.MaxASCII ||
		unicode.IsUpper(initial) && !options && !among(name, "R Rscript MSBuild") ||
		len(call.Args) == 1 && strings.Contains(name, ".") ||
		!options && areWords(bare)
	if !suspect {
		return false
	}
	_, err := exec.LookPath(name)
	return err != nil
}

// areWords reports whether arguments look like the rest of a short sentence, such
// as "page loads" or "page opens very quickly".
func areWords(args []string) bool {
	if len(args) < 2 || slices.ContainsFunc(args, func(arg string) bool {
		return arg == "" || among(arg, subcommands) || strings.ContainsFunc(arg, func(r rune) bool { return !unicode.IsLetter(r) })
	}) {
		return false
	}
	return len(args) > 2 || strings.HasSuffix(args[1], "s") || strings.HasSuffix(args[1], "ed")
}
