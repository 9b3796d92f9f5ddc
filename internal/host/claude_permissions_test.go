package host

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"
)

// A whole shell parser is too large for the binary, but can be the judge here.
func TestSimpleCommandsAgreeWithAShellParser(t *testing.T) {
	pieces := []string{
		" make", " cd a", " A=b", "x", " 2", " ", " && ", " || ", "; ", " | ", "\n", "(", ")", " 2>&1", " >out", " &>out", " <in",
		" 'a; b'", ` "a\" && b"`, `\;`, "'", `"`, " # c", " $(d)", " $X", " <(e)", "if ", "; then f; fi", "case g in h) i;; esac", " <<E\nj\nE\n",
	}
	random, split := rand.New(rand.NewPCG(1, 2)), 0
	for range 50_000 {
		line := ""
		for range 1 + random.IntN(8) {
			line += pieces[random.IntN(len(pieces))]
		}
		line = strings.TrimSpace(line)
		got := simpleCommands(line)
		script, err := syntax.NewParser().Parse(strings.NewReader(line), "")
		if err != nil || got == nil {
			continue
		}
		var want []string
		for node := range syntax.Preorder(script) {
			if call, ok := node.(*syntax.CallExpr); ok {
				want = append(want, line[call.Pos().Offset():call.End().Offset()])
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("%q: got %q, want %q", line, got, want)
		}
		if len(got) > 1 {
			split++
		}
	}
	if split < 500 {
		t.Errorf("only %d lines were split", split)
	}
}
