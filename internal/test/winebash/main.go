// Winebash stands in for the bash of Git for Windows, which does not run under
// Wine. It runs "-c LINE" or a file, with a shell interpreter that is written in
// Go. Beside the builtins it has only cat, rm, sleep and touch.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"
)

func main() {
	err := run(slices.DeleteFunc(os.Args[1:], func(arg string) bool { return arg == "--norc" }))
	if status, ok := errors.AsType[interp.ExitStatus](err); ok {
		os.Exit(int(status))
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "winebash:", err)
		os.Exit(2)
	}
}

func run(args []string) error {
	var script string
	var params []string
	switch {
	case len(args) > 1 && args[0] == "-ec":
		params = []string{"-e"}
		fallthrough
	case len(args) > 1 && args[0] == "-c":
		script, args = args[1], args[min(3, len(args)):]
	case len(args) > 0:
		text, err := os.ReadFile(args[0])
		if err != nil {
			return err
		}
		script, args = string(text), args[1:]
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return err
	}
	runner, err := interp.New(interp.StdIO(os.Stdin, os.Stdout, os.Stderr), interp.ExecHandlers(utilities),
		interp.Params(slices.Concat(params, []string{"--"}, args)...))
	if err != nil {
		return err
	}
	return runner.Run(context.Background(), file)
}

// utilities ignores their flags.
func utilities(next interp.ExecHandlerFunc) interp.ExecHandlerFunc {
	return func(ctx context.Context, args []string) error {
		shell := interp.HandlerCtx(ctx)
		if !slices.Contains([]string{"cat", "rm", "sleep", "touch"}, args[0]) {
			return next(ctx, args)
		}
		for _, arg := range args[1:] {
			if strings.HasPrefix(arg, "-") {
				continue
			}
			if err := utility(args[0], arg, shell.Dir, shell.Stdout); err != nil {
				fmt.Fprintln(shell.Stderr, err)
				return interp.ExitStatus(1)
			}
		}
		return nil
	}
}

func utility(name, arg, dir string, out io.Writer) error {
	path := arg
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, arg)
	}
	switch name {
	case "cat":
		content, err := os.ReadFile(path)
		fmt.Fprintf(out, "%s", content)
		return err
	case "rm":
		return os.RemoveAll(path)
	case "sleep":
		d, err := time.ParseDuration(arg + "s")
		time.Sleep(d)
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY, 0o644)
	if err != nil {
		return err
	}
	return file.Close()
}
