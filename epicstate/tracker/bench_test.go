package tracker

import (
	"fmt"
	"strings"
	"testing"

	"epicloop/roles"
)

// chain returns a tracker in which each task depends on the next.
func chain(tasks int) string {
	var src strings.Builder
	for i := 1; i <= tasks; i++ {
		if i%50 == 1 {
			fmt.Fprintf(&src, "### Phase %d: Work\n- Phase status: todo\n", i/50+1)
		}
		fmt.Fprintf(&src, "- [ ] Kind: implementation | Status: todo | T%d · Build part %[1]d\n  - Outcome: the part exists\n"+
			"  - Acceptance: it does what is asked\n  - Verify: `go test ./part%[1]d/`\n", i)
		if i < tasks {
			fmt.Fprintf(&src, "  - Depends: T%d\n", i+1)
		}
	}
	return src.String()
}

func BenchmarkTracker(b *testing.B) {
	for _, n := range []int{20, 2000, MaxTasks} {
		src := chain(n)
		b.Run(fmt.Sprint("parse/", n), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				mustParse(b, src)
			}
		})
		for name, edit := range map[string]func(*Tracker, string) error{
			"skip-all/": func(tr *Tracker, id string) error { return tr.SetStatus(id, roles.Skipped) },
			"hold-all/": func(tr *Tracker, id string) error { return tr.SetLabel(id, "Hold", "why") },
		} {
			b.Run(fmt.Sprint(name, n), func(b *testing.B) {
				for b.Loop() {
					b.StopTimer()
					tr := mustParse(b, src)
					b.StartTimer()
					for i := range n {
						must(b, edit(tr, numberedID(i+1)))
					}
					tr.Bytes()
				}
			})
		}
	}
}

// BenchmarkLargest reads the worst files that fit MaxBytes, and refuses those past another limit.
func BenchmarkLargest(b *testing.B) {
	fill := func(first, unit, last string) []byte {
		return []byte(first + strings.Repeat(unit, (MaxBytes-len(first)-len(last))/len(unit)) + last)
	}
	deep := strings.Repeat("- ", MaxDepth) + "a\n"
	for name, src := range map[string][]byte{
		"refuse-tasks":   fill("", "- a\n", strings.Repeat("- [ ] a\n", MaxTasks+1)),
		"refuse-nesting": fill("", "\n", "- "+deep),
		"refuse-quotes":  fill("", ">", ""),
		"bullets":        fill("", "- a\n", ""),
		"blank-lines":    fill(deep, "\n", "a"),
		"labels":         fill("- [ ] a\n", "  - Surfac: a\n", ""),
		"bare-labels":    fill("- [ ] a\n", "  Verify: a\n", ""),
		"phases":         fill("", "### Phase 1\n", ""),
		"spans":          fill("- [ ] a\n  - Surface: ", "`a` ``,", ""),
		"depends":        fill("- [ ] a\n- [ ] b\n  - Depends: ", "T1,", ""),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, err := Parse("tracker.md", src)
				equal(b, err != nil, strings.HasPrefix(name, "refuse"))
			}
		})
	}
}
