//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// A measure times one thing, and leaves the project fit for the next.
type measure struct {
	name string
	run  func(*project) cost
}

func loopMeasures() []measure {
	return []measure{
		{"**A task** (both Stops)", (*project).playTask},
		{"**Unbound Stop**", func(p *project) cost { return p.hook("unbound", "Stop", "Done.") }},
		{"`git status`, for scale", func(p *project) cost { return p.time("", "git", "status", "--porcelain") }},
	}
}

func otherMeasures() []measure {
	event := func(name, session, event, text string) measure {
		return measure{name, func(p *project) cost { return p.hook(session, event, text) }}
	}
	command := func(line string) measure {
		return measure{"`" + line + "`", func(p *project) cost { return p.epicloop(strings.Fields(line)...) }}
	}
	return []measure{
		{"`restore`", func(p *project) cost {
			p.failOneTask()
			return p.saying(p.failed+"/1", "restore")
		}},
		event("Unbound prompt", "unbound", "UserPromptSubmit", "hello"),
		event("Typed text", session, "UserPromptSubmit", "how is it going?"),
		event("SessionStart", session, "SessionStart", ""),
		command("status"), command("status --short"), command("status --json"), command("watch --once"),
		command("list"), command("summary"), command("lint"), command("log"), command("cost"),
		command("report --output ../report.html"), command("report --format markdown"),
		command("debug"), command("debug --replay"), command("verify --dry-run"), command("verify --allow-no-receipt"),
		command("note hello"), command("pause --now"),
		event("Interrupt", session, "Interrupt", ""),
		{"`status`, paused, with a base that has moved", func(p *project) cost { return p.saying("It merges cleanly", "status") }},
		{"`restore TASK`", func(p *project) cost {
			taken := p.epicloop("restore", p.failed)
			must(os.Remove(filepath.Join(p.dir, failedFile)))
			return taken
		}},
		{"`reopen`", func(p *project) cost {
			p.reopened++
			return p.epicloop("reopen", fmt.Sprint("T", p.reopened), "Name it better.")
		}},
		command("approve"), command("resume"),
		{"`bind`", func(p *project) cost {
			defer p.hook(session, "Stop", "Bound.")
			return p.epicloop("bind", "--session", session)
		}},
		command("run --dry-run --host claude"), command("run --dry-run --host claude --jobs 8"),
		{"`import`", func(p *project) cost {
			defer os.RemoveAll(filepath.Join(p.dir, ".epic-loop", "epics", "copy"))
			return p.epicloop("import", p.trackerPath(), "--slug", "copy")
		}},
		{"`init`", func(p *project) cost {
			defer os.RemoveAll(filepath.Join(p.dir, ".epic-loop", "epics", "new"))
			return p.epicloop("init", "--slug", "new")
		}},
		command("install-hooks --host claude"), command("uninstall-hooks --host claude"),
		command("completion bash"), command("version"),
	}
}

// playTask plays the engineer's pending turn and the techlead's accept, and
// returns the time of the two Stops.
func (p *project) playTask() cost {
	p.turns += 2
	p.write(fmt.Sprintf("work/part%d.go", p.turns%40), fmt.Sprintf("package work\n\nfunc Part%d(n int) int {\n\treturn n * %d\n}\n", p.turns%40, p.turns))
	taken := p.hook(session, "Stop", fmt.Sprintf("Added part %d and ran the tests.", p.turns))
	return taken.plus(p.hook(session, "Stop", p.reply("verdict: accept\nsummary: Add a part\n")))
}

const failedFile = "work/failed.go"

// failOneTask has the techlead give up the task in hand, unless it has given up one.
func (p *project) failOneTask() {
	if p.failed != "" {
		return
	}
	p.failed = p.task
	p.write(failedFile, "package work\n")
	p.hook(session, "Stop", "Tried it.")
	p.hook(session, "Stop", p.reply("verdict: fail\nsummary: It cannot be done\n"))
}

// saying times a command that must print some words, which show that it did the work.
func (p *project) saying(words string, args ...string) cost {
	taken := p.epicloop(args...)
	if !strings.Contains(string(p.out), words) {
		panic(fmt.Sprintf("%s: %s did not say %q: %s", p.name, args[0], words, p.out))
	}
	return taken
}

// countGits plays a task, and returns how many git processes it has started.
func (p *project) countGits() int {
	trace := filepath.Join(p.home, "git-trace")
	p.env = []string{"GIT_TRACE=" + trace}
	p.playTask()
	p.env = nil
	lines, err := os.ReadFile(trace)
	must(err)
	return strings.Count(string(lines), "trace: built-in: ") + strings.Count(string(lines), "trace: alias expansion: ")
}
