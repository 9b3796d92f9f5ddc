package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Independent reports whether each line of a block means the same, and is no
// Fault for want of the others, in a shell of its own.
func Independent(block string) bool {
	file, err := parse(block)
	return err == nil && !slices.ContainsFunc(file.Stmts, func(s *syntax.Stmt) bool {
		return s.Pos().Line() != s.End().Line() || readsStatus(s) || lasts(s) || swallowedIn(s, nil) != nil || !canFail(s) && substitutes(s)
	})
}

// lasts reports whether a statement may change its shell for those after it.
func lasts(s *syntax.Stmt) bool {
	if s.Background || slices.ContainsFunc(s.Redirs, func(r *syntax.Redirect) bool { return r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc }) {
		return true
	}
	switch cmd := s.Cmd.(type) {
	case *syntax.CallExpr:
		return len(cmd.Assigns) > 0 || among(program(cmd), "cd pushd popd set shopt source . trap eval exec unset umask ulimit nvm conda")
	case *syntax.BinaryCmd:
		return lasts(cmd.X) || lasts(cmd.Y)
	case *syntax.Subshell, *syntax.TestClause, *syntax.TimeClause:
		return false
	}
	return true
}

// JudgesStatus reports whether a script looks at "$?" after a command, which it
// could not do under "set -e".
func JudgesStatus(script string) bool {
	file, err := parse(script)
	return err == nil && slices.ContainsFunc(file.Stmts, readsStatus)
}

// Parts returns, as written, the commands of a line that has only words, quotes,
// operators and redirections. Of any other line it returns none.
func Parts(line string) (parts []string) {
	file, err := parse(line)
	if err != nil {
		return nil
	}
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.CallExpr, *syntax.DeclClause:
			parts = append(parts, source(line, node))
		case *syntax.BinaryCmd, *syntax.Subshell:
		case syntax.Command, *syntax.CmdSubst, *syntax.ProcSubst:
			return nil
		case *syntax.Stmt:
			if node.Negated {
				return nil
			}
		case *syntax.Redirect:
			if node.Op == syntax.Hdoc || node.Op == syntax.DashHdoc {
				return nil
			}
		}
	}
	return parts
}

// A Call is a simple command of a script.
type Call struct {
	// Dir is the folder that the script has changed to, as far as its text shows.
	Dir string
	// Args are unquoted and not empty. A "$" stands for each expansion.
	Args []string
}

// Calls returns every simple command of a script that starts in dir. Of a script
// that is long or does not parse, it reads each line as far as it can.
func Calls(dir, script string) []Call {
	c := caller{dir: dir}
	if file, err := parse(script); err == nil {
		c.walk(file)
		return c.calls
	}
	for line := range strings.Lines(strings.ReplaceAll(script, "\\\n", " ")) {
		if file, err := parse(line, syntax.RecoverErrors(8)); err == nil {
			c.walk(file)
		} else {
			c.add(strings.Fields(line))
		}
	}
	return c.calls
}

type caller struct {
	dir   string
	calls []Call
}

func (c *caller) walk(root syntax.Node) {
	syntax.Walk(root, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Subshell, *syntax.CmdSubst:
			if node != root {
				outer := c.dir
				c.walk(node)
				c.dir = outer
				return false
			}
		case *syntax.CallExpr:
			c.add(words(node))
		}
		return true
	})
}

func (c *caller) add(args []string) {
	switch args = slices.DeleteFunc(args, func(arg string) bool { return arg == "" }); {
	case len(args) == 0:
	case !among(args[0], "cd pushd"):
		c.calls = append(c.calls, Call{c.dir, args})
	case len(args) > 1 && !strings.Contains(args[1], "$"):
		c.dir = path.Join(c.dir, args[1])
	}
}
