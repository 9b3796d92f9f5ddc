package report_test

import (
	"fmt"
	"io"
	"testing"

	"epicloop/internal/report/terminal"
)

// BenchmarkViews times each output from the files on disk, for an epic that is half done.
func BenchmarkViews(b *testing.B) {
	for _, tasks := range []int{20, 2000, 20_000} {
		f := worked(b, tasks, "Hash passwords with argon2id")
		run := func(name string, work func()) {
			b.Run(fmt.Sprintf("%s/%d", name, tasks), func(b *testing.B) {
				for b.Loop() {
					work()
				}
			})
		}
		run("status", func() {
			s := terminal.For(io.Discard)
			s.Status(f.view(), terminal.Normal)
			f.must(s.Flush(io.Discard))
		})
		run("summary", func() { f.view().Briefing() })
		run("log", func() { must(f.view().Story(nil)) })
		run("cost", func() { must(f.view().Cost(nil)) })
		run("result", func() { f.view().Result() })
		run("markdown", func() { f.view().Markdown() })
		run("page", func() { pageOf(f.view()) })
	}
}
