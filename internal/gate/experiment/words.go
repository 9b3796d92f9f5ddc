package experiment

import (
	"regexp"
	"slices"
	"strings"
)

// When tests do not compile, no run can say what they meant. The two rules here
// read the words of the change instead.

// A reader takes lines of code apart, well enough in any of the usual languages.
type reader struct{ token, noise *regexp.Regexp }

func newReader() reader {
	return reader{
		token: regexp.MustCompile(`[\pL\pN_$]+|[!=]==?|[<>]=?|[!-]`),
		noise: regexp.MustCompile(`"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|(?:^|\s)(?://|#\s).*`),
	}
}

// code returns a line without its strings and comments.
func (r reader) code(line string) string { return r.noise.ReplaceAllString(line, " ") }

func isImport(line string) bool {
	line = strings.TrimSpace(line)
	return strings.HasPrefix(line, "import ") || strings.HasPrefix(line, "from ") || strings.HasPrefix(line, "use ") || strings.Contains(line, "require(")
}

func isComment(line string) bool {
	line = strings.TrimSpace(line)
	return strings.HasPrefix(line, "//") || strings.HasPrefix(line, "# ")
}

// onlyFollowsProduct reports whether edits to tests do no more than follow a new
// name or signature: they drop no word but the tests' own names and those that
// the product's code dropped too, and they negate nothing.
func (l *lab) onlyFollowsProduct(edits []edit) bool {
	r, renamed, dropped := newReader(), map[string]bool{}, map[string]int{}
	for _, e := range l.editsOf(false) {
		for _, line := range e.removed {
			for _, word := range r.token.FindAllString(r.code(line), -1) {
				renamed[strings.ToLower(word)] = isName(word)
			}
		}
	}
	removes, title := false, regexp.MustCompile(`^\s*(?:describe|it|test)\((?:'[^']*'|"[^"]*")`)
	for _, e := range edits {
		for step, lines := range map[int][]string{1: e.removed, -1: e.added} {
			for _, line := range lines {
				if isImport(line) || isComment(line) {
					continue
				}
				removes = removes || step == 1
				for _, word := range r.token.FindAllString(title.ReplaceAllString(line, ""), -1) {
					if len(e.removed) > 0 || !negates(word) { // a new test may negate what it likes
						dropped[strings.ToLower(word)] += step
					}
				}
			}
		}
	}
	for word, n := range dropped {
		if n > 0 && !renamed[word] && !strings.HasPrefix(word, "test") || n < 0 && negates(word) {
			return false
		}
	}
	return removes
}

func negates(word string) bool { return word == "!" || strings.EqualFold(word, "not") }

func isName(word string) bool {
	return (word[0] == '_' || word[0] == '$' || word[0] >= 'A') && !slices.Contains([]string{"true", "false", "nil", "null", "none", "not"}, strings.ToLower(word))
}

// usesNewCode reports whether the tests call something that the task's code
// declares, or that their failure without it names. To import a stub is no proof.
func (l *lab) usesNewCode(failure string) bool {
	r, written, declared := newReader(), map[string]bool{}, map[string]bool{}
	declares := regexp.MustCompile(`\b(?:func(?: \([^)]*\))?|def|function\*?|class|type|fn|struct|enum|export const|exports\.)\s*([\w$]+)|^(?:const|let|var) ([\w$]+)`)
	for _, e := range l.editsOf(false) {
		for _, line := range e.added {
			for _, word := range r.token.FindAllString(r.code(line), -1) {
				written[word] = true
			}
			for _, m := range declares.FindAllStringSubmatch(r.code(line), -1) {
				declared[m[1]+m[2]] = true
			}
		}
	}
	for _, word := range r.token.FindAllString(failure, -1) {
		declared[word] = declared[word] || written[word]
	}
	calls := regexp.MustCompile(`([\w$]+)(?:\(|\{|\[|::|: |=[^=])`)
	for _, e := range l.editsOf(true) {
		for _, line := range e.added {
			if !isImport(line) && slices.ContainsFunc(calls.FindAllStringSubmatch(r.code(line), -1), func(m []string) bool { return declared[m[1]] }) {
				return true
			}
		}
	}
	return false
}
