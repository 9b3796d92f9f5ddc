package proc

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// bypassBatch keeps cmd.exe from reading the arguments of a batch file, as which
// npm installs a program on Windows. It would run what follows an "&", drop what
// follows a line end, and refuse a long line. So the program behind such a file is
// started directly, and any other batch file gets only harmless arguments.
func bypassBatch(cmd *exec.Cmd) error {
	if kind := strings.ToLower(filepath.Ext(cmd.Path)); kind != ".cmd" && kind != ".bat" {
		return nil
	}
	text, err := os.ReadFile(cmd.Path)
	if err != nil {
		return err
	}
	dir, args := filepath.Dir(cmd.Path), cmd.Args[1:]
	found := regexp.MustCompile(`(?m)"%(?:dp0%|~dp0)\\([^"%]+\.(exe|[cm]?js))" +%\*\s*$`).FindSubmatch(text)
	if found == nil {
		if slices.ContainsFunc(args, func(arg string) bool { return strings.ContainsAny(arg, "\r\n%!^&|<>") }) {
			return fmt.Errorf("%s is a batch file, and cmd.exe would act on its arguments\nhint: put the program that it starts first on PATH", cmd.Path)
		}
		return nil
	}
	program := []string{filepath.Join(dir, strings.ReplaceAll(string(found[1]), `\`, "/"))}
	if string(found[2]) != "exe" {
		node, err := exec.LookPath(filepath.Join(dir, "node.exe"))
		if err != nil {
			node, err = exec.LookPath("node")
		}
		if err != nil {
			return err
		}
		program = slices.Insert(program, 0, node)
	}
	cmd.Path, cmd.Args = program[0], slices.Concat(program, args)
	return nil
}
