package shell

import (
	"cmp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// strict returns a script that fails if any of its commands does, and in which a
// filter does not hide the status of the stage before it. It only inserts text,
// on the same lines, and all that it inserts is POSIX. Text that does not parse
// is returned as it is.
//
// The shell's own options would not do. "set -e" overlooks "a && b", "! a" and, in
// bash 3.2, "[[ ]]" and subshells. "pipefail" turns "a | grep -q b" red.
func strict(text string) string {
	file, err := parse(text)
	if err != nil {
		return text
	}
	var r rewriter
	r.list(file.Stmts, place{leave: "exit"})
	slices.SortStableFunc(r.edits, func(a, b edit) int { return cmp.Compare(a.from, b.from) })
	var b strings.Builder
	var at uint
	for _, e := range r.edits {
		b.WriteString(text[at:e.from] + e.text)
		at = e.to
	}
	return b.String() + text[at:]
}

// An edit replaces a range of bytes. Edits at one offset apply in the order in
// which they were made.
type edit struct {
	from, to uint
	text     string
}

type rewriter struct{ edits []edit }

// A place is what surrounds a statement.
type place struct {
	leave  string // the builtin that ends the script or function
	tested bool   // a failure here is an answer, as in the condition of an "if"
	loop   bool   // this is the body of a loop, whose last status the next round loses
	later  []*syntax.Stmt
	// plainPipes is true where the script reads PIPESTATUS, which must stay as it is.
	plainPipes bool
}

func (r *rewriter) insert(at syntax.Pos, text string) {
	r.edits = append(r.edits, edit{at.Offset(), at.Offset(), text})
}

func (r *rewriter) list(list []*syntax.Stmt, p place) {
	for i, s := range list {
		rest := list[i+1:]
		inner := place{leave: p.leave, tested: p.tested, later: slices.Concat(rest, p.later)}
		inner.plainPipes = p.plainPipes || reads(s, "PIPESTATUS") || len(rest) > 0 && reads(rest[0], "PIPESTATUS")
		r.statement(s, inner)
		answered := passesStatus(rest) || isBranch(s) || isAssignment(s) && isJudgedLater(s, inner.later)
		if (len(rest) > 0 || p.loop) && !p.tested && !answered && !s.Background && !counts(s) {
			// A plain "|| exit" would switch off the script's own "set -e" within s.
			r.insert(end(s), `; epicloop_status=$?; [ $epicloop_status = 0 ] || `+p.leave+` $epicloop_status`)
		}
	}
}

// counts reports whether a statement is "((n++))", whose status is n's old value.
func counts(s *syntax.Stmt) bool {
	_, sum := s.Cmd.(*syntax.ArithmCmd)
	return sum && contains(s, func(u *syntax.UnaryArithm) bool { return u.Op == syntax.Inc || u.Op == syntax.Dec })
}

func (r *rewriter) statement(s *syntax.Stmt, p place) {
	if s.Background {
		return
	}
	p.tested = p.tested || s.Negated
	if all := stages(s); len(all) > 1 {
		r.pipeline(all, p)
		return
	}
	tested := p
	tested.tested = true
	switch cmd := s.Cmd.(type) {
	case *syntax.BinaryCmd:
		if isBranch(s) || cmd.Op == syntax.OrStmt && !canFail(cmd.Y) {
			r.statement(cmd.X, tested)
		} else {
			r.statement(cmd.X, p)
		}
		r.statement(cmd.Y, p)
	case *syntax.TimeClause:
		if cmd.Stmt != nil {
			r.statement(cmd.Stmt, p)
		}
	case *syntax.FuncDecl:
		r.statement(cmd.Body, place{leave: "return", later: p.later})
	case *syntax.CallExpr:
		if script, word := inline(cmd); word != nil && !p.tested {
			quoted := "'" + strings.ReplaceAll(strict(script), "'", `'\''`) + "'"
			r.edits = append(r.edits, edit{word.Pos().Offset(), word.End().Offset(), quoted})
		}
	case *syntax.Subshell:
		p.leave = "exit"
	case *syntax.ForClause, *syntax.WhileClause:
		p.loop = true
	}
	r.list(conditions(s.Cmd), tested)
	for _, body := range bodies(s.Cmd) {
		r.list(body, p)
	}
}

// pipeline makes a pipeline that ends in filters fail if the stage before them
// does. That stage and the filters each send their status down descriptor 6 to
// a reader at the end, while the output goes round it on descriptor 7.
func (r *rewriter) pipeline(all []*syntax.Stmt, p place) {
	at := judged(all, p.tested)
	main, last := all[at], all[len(all)-1]
	p.leave = "exit"
	if main == last || p.plainPipes || endless(main) {
		r.statement(last, p)
		return
	}
	r.insert(all[0].Pos(), "{ { ")
	r.insert(main.Pos(), "{ ( ")
	r.statement(main, p)
	r.insert(end(main), " ) 6>&- 7>&-; echo $? >&6; }")
	for _, filter := range all[at+1:] {
		// A filter that left early would kill a passing command with SIGPIPE.
		if among(program(filter.Cmd), "head sed") {
			r.insert(filter.Pos(), "{ ")
			r.insert(end(filter), " && cat >/dev/null; }")
		}
	}
	r.insert(end(last), `; echo $? >&6; } 6>&1 >&7 | ( read a && read b && exit $((a ? a : b)); exit 1 ); } 7>&1`)
}

// endless reports whether a stage writes until its reader leaves.
func endless(s *syntax.Stmt) bool {
	return program(s.Cmd) == "yes" || contains(s, func(l *syntax.Lit) bool { return among(l.Value, "/dev/zero /dev/random /dev/urandom") })
}

// end returns where a statement ends on its line: before any ";", and before the
// body of a here-document.
func end(s *syntax.Stmt) syntax.Pos {
	at := s.Pos()
	switch cmd := s.Cmd.(type) {
	case nil:
	case *syntax.BinaryCmd:
		at = end(cmd.Y)
	case *syntax.FuncDecl:
		at = end(cmd.Body)
	case *syntax.TimeClause:
		if at = cmd.End(); cmd.Stmt != nil {
			at = end(cmd.Stmt)
		}
	default:
		at = cmd.End()
	}
	for _, redirect := range s.Redirs {
		if redirect.Word.End().After(at) {
			at = redirect.Word.End()
		}
	}
	return at
}
