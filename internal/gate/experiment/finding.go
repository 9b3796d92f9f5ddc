package experiment

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	"epicloop/internal/gate/results"
	"epicloop/internal/prose"
	"epicloop/internal/secret"
	"epicloop/roles"
)

// report puts a blocking finding about some tests first, and has it stand for what the
// scan says of their files. Its id comes from the tests, from those findings and from
// keys, so that a waiver outlives a rework but does not cover a further fault.
func (l *lab) report(finding roles.Finding, tests []results.Test, keys []string) {
	for _, test := range tests {
		// A subtest's name may be random, but the number of them is not.
		keys = append(keys, test.Suite+"\x00"+test.Function())
	}
	for i, f := range l.out.Findings {
		sameDeed := slices.Contains([]string{"deleted-test", "skipped-test", "focused-test", "lost-assertion"}, f.Rule)
		if f.Blocking && sameDeed && slices.ContainsFunc(tests, func(test results.Test) bool { return test.Outcome != results.Unfinished && covers(test, f.File) }) {
			l.out.Findings[i].Blocking, keys = false, append(keys, f.ID)
		}
	}
	slices.Sort(keys)
	hash := fnv.New32a()
	fmt.Fprint(hash, keys)
	sum := hash.Sum32()
	finding.ID, finding.Blocking = fmt.Sprintf("%s-%04x", finding.Rule, uint16(sum^sum>>16)), true
	l.out.Findings = slices.Insert(l.out.Findings, 0, finding)
}

// sorted puts tests in an order that does not depend on which finished first.
func sorted(tests []results.Test) []results.Test {
	return slices.SortedStableFunc(slices.Values(tests), func(a, b results.Test) int {
		return cmp.Or(cmp.Compare(a.Suite, b.Suite), cmp.Compare(a.Name, b.Name))
	})
}

// list names the first few tests, and counts the rest.
func list(tests []results.Test) string {
	const most = 3
	names := make([]string, len(tests))
	for i, test := range tests[:min(len(tests), most)] {
		names[i] = test.String()
	}
	return prose.Join(names, ", ", most)
}

// evidence makes text fit to be stored and shown.
func evidence(text string) string {
	return prose.ClipEnd(secret.Redact(prose.Clean(prose.ClipEnd(text, 1<<16), -1, nil)), evidenceBytes)
}

// dedent joins lines without the indentation that they share.
func dedent(lines []string) string {
	shared := 1 << 20
	for _, line := range lines {
		if text := strings.TrimLeft(line, " \t"); text != "" {
			shared = min(shared, len(line)-len(text))
		}
	}
	var b strings.Builder
	for _, line := range lines {
		b.WriteString(line[min(shared, len(line)):] + "\n")
	}
	return strings.Trim(b.String(), "\n")
}
