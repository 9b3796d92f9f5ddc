// Package shell is the one reader of shell text. It says why a command is no
// check, rewrites a check so that no failure in it is lost, finds the shell that
// runs it, and lists the commands in a script.
package shell

import (
	"errors"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxBytes bounds what is parsed, for the parser recurses, and judging a script
// compares each statement with those after it.
const maxBytes = 32 << 10

var errTooLong = errors.New("is longer than 32 KB")

func parse(text string, options ...syntax.ParserOption) (*syntax.File, error) {
	if len(text) > maxBytes {
		return nil, errTooLong
	}
	return syntax.NewParser(options...).Parse(strings.NewReader(text), "")
}

func source(text string, node syntax.Node) string {
	return text[node.Pos().Offset():node.End().Offset()]
}

// contains reports whether a node of type N that passes test lies in root.
func contains[N syntax.Node](root syntax.Node, test func(N) bool) bool {
	for node := range syntax.Preorder(root) {
		if n, ok := node.(N); ok && test(n) {
			return true
		}
	}
	return false
}

// reads reports whether one of these parameters is expanded in root.
func reads(root syntax.Node, names ...string) bool {
	return contains(root, func(p *syntax.ParamExp) bool { return p.Param != nil && slices.Contains(names, p.Param.Value) })
}

// substitutes reports whether root holds a "$(...)".
func substitutes(root syntax.Node) bool {
	return contains(root, func(*syntax.CmdSubst) bool { return true })
}

// among reports whether word is in a list of words that spaces part.
func among(word, list string) bool {
	return word != "" && !strings.Contains(word, " ") && strings.Contains(" "+list+" ", " "+word+" ")
}

// unquote returns a word as its command gets it. Each expansion becomes a lone
// "$", and the word is then not literal.
func unquote(parts []syntax.WordPart, quoted bool) (text string, literal bool) {
	var b strings.Builder
	literal = true
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			for i, s := 0, part.Value; i < len(s); i++ {
				if s[i] == '\\' && i+1 < len(s) && (!quoted || strings.IndexByte("$`\"\\", s[i+1]) >= 0) {
					i++
				}
				b.WriteByte(s[i])
			}
		case *syntax.SglQuoted:
			b.WriteString(part.Value)
			literal = literal && !part.Dollar
		case *syntax.DblQuoted:
			inner, ok := unquote(part.Parts, true)
			b.WriteString(inner)
			literal = literal && ok
		default:
			b.WriteByte('$')
			literal = false
		}
	}
	return b.String(), literal
}

// words returns the unquoted words of a simple command, and none of any other.
func words(cmd syntax.Command) (all []string) {
	if call, ok := cmd.(*syntax.CallExpr); ok {
		for _, arg := range call.Args {
			word, _ := unquote(arg.Parts, false)
			all = append(all, word)
		}
	}
	return all
}

// program returns the name of what a simple command runs. Only the system's folders
// are left out, for a project's own "./wait" or "script/test" may do anything.
func program(cmd syntax.Command) string {
	all := words(cmd)
	if len(all) == 0 {
		return ""
	}
	if dir, name := path.Split(all[0]); among(dir, "/bin/ /usr/bin/ /usr/local/bin/") {
		return name
	}
	return all[0]
}

// inline returns the script in a command such as "bash -c SCRIPT", and its word.
// The word is nil if there is no script, or if it is known only once expanded.
func inline(cmd syntax.Command) (script string, word *syntax.Word) {
	if !among(program(cmd), "sh bash dash") {
		return "", nil
	}
	all := words(cmd)
	for i := 1; i+1 < len(all) && strings.HasPrefix(all[i], "-"); i++ {
		if strings.HasSuffix(all[i], "c") && all[i][1] != '-' {
			word = cmd.(*syntax.CallExpr).Args[i+1]
			if script, literal := unquote(word.Parts, false); literal {
				return script, word
			}
			break
		}
	}
	return "", nil
}
