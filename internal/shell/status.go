package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// The programs whose status says nothing of the work.
const (
	// inert ones succeed whatever came before.
	inert = "true : echo printf sleep set shopt unset trap break continue"
	// filters pass on, or sum up, whatever they are given.
	filters = "tail head tee cat less more sort uniq wc cut tr sed nl tac column fold fmt ts"
)

// stages returns the commands of a pipeline. Any other statement is its own only stage.
func stages(s *syntax.Stmt) []*syntax.Stmt {
	if b, ok := s.Cmd.(*syntax.BinaryCmd); ok && (b.Op == syntax.Pipe || b.Op == syntax.PipeAll) {
		return append(stages(b.X), stages(b.Y)...)
	}
	return []*syntax.Stmt{s}
}

// judged returns the index of the last stage that is no filter, or else 0.
// Where the pipeline is tested, "grep -v" asks whether any line is left.
// Elsewhere it only hides noise.
func judged(stages []*syntax.Stmt, tested bool) int {
	for i := len(stages) - 1; i > 0; i-- {
		args := words(stages[i].Cmd)
		flag := func(letters string) bool {
			return slices.ContainsFunc(args, func(a string) bool {
				return len(a) > 1 && a[0] == '-' && a[1] != '-' && strings.ContainsAny(a, letters)
			})
		}
		switch name := program(stages[i].Cmd); {
		case among(name, filters):
		case name == "awk" && !strings.Contains(strings.Join(args, " "), "exit") && !flag("f"):
		case name == "grep" && !tested && flag("v") && !flag("qc"):
		default:
			return i
		}
	}
	return 0
}

// canFail reports whether a statement's status can tell of a fault in the work.
// That of showing a log cannot.
func canFail(s *syntax.Stmt) bool {
	if s.Background || s.Negated {
		return !s.Background
	}
	switch cmd := s.Cmd.(type) {
	case *syntax.CallExpr:
		args, name := words(cmd), program(cmd)
		switch {
		case len(args) == 0:
			return substitutes(cmd)
		case name == "exit" || name == "return":
			return len(args) == 1 || args[1] != "0"
		case name == "wait":
			return len(args) > 1
		}
		return !among(name, inert+" cat tail head")
	case *syntax.BinaryCmd:
		if all := stages(s); len(all) > 1 {
			return canFail(all[judged(all, true)])
		}
		return canFail(cmd.Y) || cmd.Op == syntax.AndStmt && canFail(cmd.X)
	case *syntax.TimeClause:
		return cmd.Stmt != nil && canFail(cmd.Stmt)
	case *syntax.TestClause, *syntax.ArithmCmd:
		return true
	case *syntax.FuncDecl:
		return false
	}
	return slices.ContainsFunc(bodies(s.Cmd), func(body []*syntax.Stmt) bool {
		if n := len(body); n > 1 && repeatsStatus(body[n-1]) {
			body = body[:n-1]
		}
		return anyCanFail(body)
	})
}

// repeatsStatus reports whether a statement leaves with the status of the one before it.
func repeatsStatus(s *syntax.Stmt) bool {
	return among(program(s.Cmd), "exit return") && (len(words(s.Cmd)) == 1 || reads(s, "?"))
}

func anyCanFail(list []*syntax.Stmt) bool { return slices.ContainsFunc(list, canFail) }

// bodies returns the lists of statements in a compound command, less its conditions.
func bodies(cmd syntax.Command) (lists [][]*syntax.Stmt) {
	switch cmd := cmd.(type) {
	case *syntax.Block:
		return append(lists, cmd.Stmts)
	case *syntax.Subshell:
		return append(lists, cmd.Stmts)
	case *syntax.ForClause:
		return append(lists, cmd.Do)
	case *syntax.WhileClause:
		return append(lists, cmd.Do)
	case *syntax.IfClause:
		for ; cmd != nil; cmd = cmd.Else {
			lists = append(lists, cmd.Then)
		}
	case *syntax.CaseClause:
		for _, item := range cmd.Items {
			lists = append(lists, item.Stmts)
		}
	}
	return lists
}

// conditions returns the statements that an "if" or a loop tests.
func conditions(cmd syntax.Command) (list []*syntax.Stmt) {
	switch cmd := cmd.(type) {
	case *syntax.WhileClause:
		return cmd.Cond
	case *syntax.IfClause:
		for ; cmd != nil; cmd = cmd.Else {
			list = append(list, cmd.Cond...)
		}
	}
	return list
}

// isBranch reports whether a statement is "a && exit 1" or the like, in which a
// is a condition, and its failure the way on.
func isBranch(s *syntax.Stmt) bool {
	b, ok := s.Cmd.(*syntax.BinaryCmd)
	if !ok || b.Op != syntax.AndStmt {
		return false
	}
	last := b.Y
	if group, ok := last.Cmd.(*syntax.Block); ok && len(group.Stmts) > 0 {
		last = group.Stmts[len(group.Stmts)-1]
	}
	return among(program(last.Cmd), "exit return break continue") || isAssignment(last) && !canFail(last) && isTest(b.X)
}

func isAssignment(s *syntax.Stmt) bool {
	call, ok := s.Cmd.(*syntax.CallExpr)
	return ok && len(call.Args) == 0
}

func isTest(s *syntax.Stmt) bool {
	_, ok := s.Cmd.(*syntax.TestClause)
	return ok || among(program(s.Cmd), "test [")
}

// writesFile reports whether a statement keeps some output for later.
func writesFile(s *syntax.Stmt) bool {
	return contains(s, func(r *syntax.Redirect) bool {
		target, _ := unquote(r.Word.Parts, false)
		return slices.Contains([]syntax.RedirOperator{syntax.RdrOut, syntax.AppOut, syntax.RdrAll, syntax.AppAll}, r.Op) && !strings.HasPrefix(target, "/dev/")
	}) || contains(s, func(call *syntax.CallExpr) bool { return program(call) == "tee" })
}

// isJudgedLater reports whether a statement sets a variable that is read by a
// later one that can fail.
func isJudgedLater(s *syntax.Stmt, later []*syntax.Stmt) bool {
	return contains(s, func(a *syntax.Assign) bool {
		return a.Name != nil && slices.ContainsFunc(later, func(l *syntax.Stmt) bool {
			// Arithmetic names a variable with no "$".
			return canFail(l) && contains(l, func(name *syntax.Lit) bool { return name.Value == a.Name.Value })
		})
	})
}

// statusReader returns the part of a statement that reads the status of the one
// before it, or nil. "a || rc=$?" reads only a's.
func statusReader(s *syntax.Stmt) *syntax.Stmt {
	switch cmd := s.Cmd.(type) {
	case *syntax.FuncDecl:
		return nil
	case *syntax.BinaryCmd:
		if len(stages(s)) == 1 {
			return statusReader(cmd.X)
		}
	case *syntax.CaseClause:
		if reads(cmd.Word, "?", "PIPESTATUS") {
			return s
		}
	}
	if inner := slices.Concat(conditions(s.Cmd), slices.Concat(bodies(s.Cmd)...)); len(inner) > 0 {
		return statusReader(inner[0])
	}
	if reads(s, "?", "PIPESTATUS") {
		return s
	}
	return nil
}

func readsStatus(s *syntax.Stmt) bool { return statusReader(s) != nil }

// passesStatus reports whether a check judges for itself the status of the
// statement before these.
func passesStatus(later []*syntax.Stmt) bool {
	if len(later) == 0 {
		return false
	}
	if reader := statusReader(later[0]); reader == nil || among(program(reader.Cmd), "echo printf") && !writesFile(reader) {
		return false
	}
	return canFail(later[0]) || isJudgedLater(later[0], later[1:]) || writesFile(later[0]) && anyCanFail(later[1:])
}
