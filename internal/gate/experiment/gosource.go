package experiment

import (
	"go/scanner"
	"go/token"
	"maps"
	"path"
	"slices"
	"strings"

	"epicloop/internal/git"
)

// goTouched returns the functions of one side that a change to a Go file of tests
// can affect. The tests of a package share their helpers, whichever file has them.
func (l *lab) goTouched(s side, file git.Change) []string {
	tree := l.Before
	if s == newTests {
		tree = l.After
	}
	return reached(changedNames(l.content(file.Old), l.content(file.New)), func() string {
		all, _ := l.Repo.Run("grep", "-h", "--no-line-number", "--no-column", "--no-color", "-e", "", tree, "--", ":(glob)"+path.Join(path.Dir(file.Path), "*_test.go"))
		return all // it fails only if there are none
	})
}

// changedNames returns the names whose declarations differ between two versions of a file.
func changedNames(before, after string) []string {
	count, names := map[string]int{}, map[string]bool{}
	old, now := goDeclarations(before), goDeclarations(after)
	for _, d := range old {
		count[d.text]++
	}
	for _, d := range now {
		count[d.text]--
	}
	for _, d := range slices.Concat(old, now) {
		if count[d.text] != 0 {
			names[d.name] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// reached returns the names, and all in a package's source that use them, however indirectly.
func reached(names []string, source func() string) []string {
	if !slices.ContainsFunc(names, func(name string) bool { return !strings.HasPrefix(name, "Test") }) {
		return names
	}
	users := map[string][]string{}
	for _, d := range goDeclarations(source()) {
		for name := range d.uses {
			users[name] = append(users[name], d.name)
		}
	}
	for i := 0; i < len(names); i++ {
		for _, user := range users[names[i]] {
			if !slices.Contains(names, user) {
				names = append(names, user)
			}
		}
	}
	return names
}

// A goDeclaration is a top-level declaration other than an import.
type goDeclaration struct {
	// name is a method's type. It is "" for a group, and for what acts unasked, such as init.
	name string
	text string // its tokens
	uses map[string]bool
}

func goDeclarations(source string) (declarations []goDeclaration) {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(source)), []byte(source), nil, scanner.ScanComments)
	var words []string
	uses, depth := map[string]bool{}, 0
	for {
		_, kind, text := s.Scan()
		switch kind {
		case token.EOF:
			return declarations
		case token.LPAREN, token.LBRACE, token.LBRACK:
			depth++
		case token.RPAREN, token.RBRACE, token.RBRACK:
			depth--
		case token.IDENT:
			uses[text] = true
		}
		switch {
		case kind == token.COMMENT && (len(words) < 2 || !strings.HasPrefix(words[1], "Example")): // whose comment is its expectation
		case kind != token.SEMICOLON || depth > 0:
			if text == "" {
				text = kind.String()
			}
			words = append(words, text)
		default:
			if len(words) > 2 && words[0] != "import" {
				declarations = append(declarations, goDeclaration{goName(words), strings.Join(words, " "), uses})
			}
			words, uses = nil, map[string]bool{}
		}
	}
}

func goName(words []string) string {
	name := words[1]
	if end := slices.IndexFunc(words, func(word string) bool { return word == ")" || word == "[" }); words[0] == "func" && name == "(" && end > 0 {
		return words[end-1]
	}
	if name == "(" || name == "_" || name == "init" || name == "TestMain" || words[2] == "," {
		return ""
	}
	return name
}
