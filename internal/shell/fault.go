package shell

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"epicloop/internal/prose"
)

// Fault says why a command cannot serve as a check, or returns nil. The error's
// first line names the command, and its second is a hint.
func Fault(command string) error {
	text, hint := fault(command)
	if text == "" {
		return nil
	}
	return fmt.Errorf("the check %s %s\nhint: %s", show(command), text, hint)
}

func show(text string) string {
	return prose.Span(prose.ClipEnd(strings.Join(strings.Fields(text), " "), 80))
}

func fault(command string) (text, hint string) {
	const proseHint = "write a shell command that fails until the work is done; words for a reader belong in Acceptance"
	file, err := parse(command)
	var invalid syntax.ParseError
	switch {
	case errors.As(err, &invalid):
		return "is not a shell command: " + invalid.Text, proseHint
	case errors.Is(err, errTooLong):
		return err.Error(), "put it in a script file"
	case err != nil:
		return "is not a shell command: " + err.Error(), proseHint
	case len(file.Stmts) == 0:
		return "is empty, so it would always pass", proseHint
	case isProse(file):
		return "reads as a sentence, not a command", proseHint
	case !slices.ContainsFunc(file.Stmts, func(s *syntax.Stmt) bool { return !onlyPrepares(s) }):
		return "does nothing, because each check has a shell of its own", `join it to the command that needs it with "&&"`
	case needsBash(file) && !hasBash():
		return "needs bash, which is not installed", "install bash, or write the check for sh"
	}
	if lost := swallowed(file.Stmts, nil); lost != nil {
		hint := `remove what hides its status, such as "|| true" or "; echo $?", or end that part with "exit 1"`
		return "passes even if " + show(strings.TrimRight(source(command, lost), ";& ")) + " fails", hint
	}
	if !anyCanFail(file.Stmts) && substitutes(file) {
		return `passes even if the command in "$(...)" fails`, "run that command by itself"
	}
	for node := range syntax.Preorder(file) {
		if call, ok := node.(*syntax.CallExpr); ok {
			if script, word := inline(call); word != nil && len(file.Stmts) == 1 {
				if text, hint = fault(script); text != "" {
					break
				}
			}
		}
	}
	return text, hint
}

// onlyPrepares reports whether a statement has no use but to later ones in its shell.
func onlyPrepares(s *syntax.Stmt) bool {
	args := words(s.Cmd)
	_, declares := s.Cmd.(*syntax.DeclClause)
	return declares || among(program(s.Cmd), "cd pushd set") || len(args) == 2 && among(args[0], "source .") && strings.HasSuffix(args[1], "/activate")
}

// needsBash reports whether a script holds what a plain sh refuses, or misreads
// so that it passes.
func needsBash(file *syntax.File) bool {
	return contains(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.TestClause, *syntax.ArithmCmd, *syntax.ProcSubst, *syntax.ArrayExpr:
			return true
		case *syntax.Redirect:
			return node.Op == syntax.RdrAll || node.Op == syntax.AppAll || node.Op == syntax.WordHdoc
		case *syntax.BinaryCmd:
			return node.Op == syntax.PipeAll
		case *syntax.CallExpr:
			return among(program(node), "source pushd shopt")
		}
		return false
	})
}

// swallowed returns a statement whose failure the script throws away, or nil.
// Later are the statements that run after the list.
func swallowed(list, later []*syntax.Stmt) *syntax.Stmt {
	for i, s := range list {
		rest := list[i+1:]
		after := slices.Concat(rest, later)
		if len(rest) > 0 && canFail(s) && !isBranch(s) && !isChore(s) {
			next := rest[0]
			overruled := len(rest) == 1 && next.Pos().Line() == s.End().Line() && !canFail(next) && among(program(next.Cmd), "true : exit")
			if readsStatus(next) && !passesStatus(after) || overruled && !contains(s, func(c *syntax.CallExpr) bool { return program(c) == "exit" }) {
				return s
			}
		}
		if args := words(s.Cmd); len(args) > 2 && args[0] == "trap" && strings.HasSuffix(args[1], "exit 0") && among(args[2], "EXIT ERR 0") && len(rest) > 0 {
			return rest[len(rest)-1]
		}
		if b, _ := s.Cmd.(*syntax.BinaryCmd); len(after) > 0 && isBranch(s) && (!canFail(b.Y) || repeatsStatus(b.Y)) && !anyCanFail(after) {
			return b.X
		}
		if lost := swallowedIn(s, after); lost != nil {
			return lost
		}
	}
	return nil
}

func swallowedIn(s *syntax.Stmt, later []*syntax.Stmt) *syntax.Stmt {
	if s.Background {
		if anyCanFail(later) || isChore(s) {
			return nil
		}
		return s
	}
	if all := stages(s); len(all) > 1 {
		at := judged(all, true)
		if at > 0 && among(program(all[at].Cmd), inert) && !mayBeIgnored(all[at-1], later) {
			return all[at-1]
		}
		return swallowedIn(all[at], later)
	}
	switch cmd := s.Cmd.(type) {
	case *syntax.BinaryCmd:
		if cmd.Op == syntax.AndStmt {
			if lost := swallowedIn(cmd.X, append([]*syntax.Stmt{cmd.Y}, later...)); lost != nil {
				return lost
			}
		} else if isAftermath(cmd.Y) && !isJudgedLater(cmd.Y, later) && !mayBeIgnored(cmd.X, later) && (!isTest(cmd.X) || !acts(cmd.Y)) {
			return cmd.X
		}
		return swallowedIn(cmd.Y, later)
	case *syntax.IfClause:
		if tested := cmd.Cond[len(cmd.Cond)-1]; !canFail(s) && !isJudgedLater(s, later) && !mayBeIgnored(tested, later) {
			return tested
		}
	case *syntax.TimeClause:
		if cmd.Stmt != nil {
			return swallowedIn(cmd.Stmt, later)
		}
	case *syntax.FuncDecl:
		return swallowedIn(cmd.Body, later)
	case *syntax.ForClause, *syntax.WhileClause:
		later = append([]*syntax.Stmt{s}, later...)
	}
	for _, body := range bodies(s.Cmd) {
		if lost := swallowed(body, later); lost != nil {
			return lost
		}
	}
	return nil
}

// acts reports whether a statement does more than report, so that a test before
// it only decides whether it is due.
func acts(s *syntax.Stmt) bool {
	return writesFile(s) || program(s.Cmd) == "continue" || canFail(s) && isChore(s)
}

// isAftermath reports whether a statement only reports a failure or tidies up
// after it, and so is no second way to pass.
func isAftermath(s *syntax.Stmt) bool {
	return !canFail(s) || !s.Negated && onlyCalls(s, func(args []string) bool {
		return tidies(args) || among(args[0], "cat tail head ls") || len(args) > 1 && among(args[0], "docker kubectl") && slices.Contains(args, "logs")
	})
}

// mayBeIgnored reports whether a script may let a statement fail: it tidies up,
// or the real check is still to come. Tests are the real check, unless their
// output is kept to be judged.
func mayBeIgnored(s *syntax.Stmt, later []*syntax.Stmt) bool {
	runsTests := contains(s, func(call *syntax.CallExpr) bool {
		args := words(call)
		return len(args) > 0 && !among(args[0], "test [ command which type grep ls cp mv chmod git curl pip") && slices.ContainsFunc(args[:min(len(args), 3)], func(arg string) bool {
			return strings.Contains(arg, "test") && !strings.Contains(arg, "latest") || among(arg, "jest rspec mocha phpunit")
		})
	})
	decides := func(l *syntax.Stmt) bool { return canFail(l) && !isChore(l) }
	return !canFail(s) && !among(program(s.Cmd), "cat tail head") || isChore(s) || slices.ContainsFunc(later, decides) && (!runsTests || writesFile(s))
}

// isChore reports whether all that a statement does is to make room or tidy up.
func isChore(s *syntax.Stmt) bool { return onlyCalls(s, tidies) }

func tidies(args []string) bool {
	if among(args[0], "rm rmdir mkdir touch kill pkill killall wait dropdb createdb deactivate popd "+inert) {
		return true
	}
	return len(args) > 1 && !strings.Contains(args[0]+args[1], "test") && !slices.Contains(args, "test") &&
		slices.ContainsFunc(args[1:min(len(args), 5)], func(arg string) bool { return among(arg, "rm down stop kill clean prune") })
}

// onlyCalls reports whether every command in a statement passes test, leaving out
// those that only supply words to another.
func onlyCalls(s *syntax.Stmt, test func(args []string) bool) bool {
	all := true
	syntax.Walk(s, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.TestClause, *syntax.ArithmCmd:
			all = false
		case *syntax.CallExpr:
			if args := words(node); len(args) > 0 {
				all = all && test(args)
				return false
			}
		}
		return all
	})
	return all
}
