//go:build unix

package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"epicloop/roles"
)

const session = "bench"

// A benchCase is one kind of project. Each differs from the first in one way.
type benchCase struct {
	name         string
	tasks, done  int // done tasks have handoffs and commits
	turns        int // played through the real hook before the timing
	transcriptMB int
	files        int
	// messy is a tracker as a person might save it: CRLF, Korean, numbered
	// bullets, bold labels, long prose and no ids.
	messy bool
	slow  bool // to prepare or to time
}

func cases(large int) []benchCase {
	return []benchCase{
		{name: "20 tasks", tasks: 20},
		{name: fmt.Sprint(large, " tasks"), tasks: large},
		{name: fmt.Sprint(large, ", half done"), tasks: large, done: large / 2},
		{name: "20,000 tasks", tasks: 20000, slow: true},
		{name: "10,000 turns", tasks: 20, turns: 10000, slow: true},
		{name: "50 MB transcript", tasks: 20, transcriptMB: 50},
		{name: "50,000 files", tasks: 20, files: 50000, slow: true},
		{name: "500 messy tasks", tasks: 500, messy: true},
	}
}

// A project is a repository with an epic, and a session in mid-run.
type project struct {
	benchCase
	dir, home, binary string
	turns             int
	prompt            string // the latest
	task              string // the latest that was briefed
	failed            string // the task whose work is shelved, once there is one
	reopened          int    // counts tasks
	env               []string
	out               []byte
	peakBytes         int64
}

func newProject(dir, binary string, c benchCase) *project {
	p := &project{benchCase: c, dir: filepath.Join(dir, "project"), home: dir, binary: binary}
	p.write(p.trackerPath(), c.tracker())
	for i := range max(c.files, 30) {
		p.write(fmt.Sprintf("src/%d/%d/file%d.go", i/1000, i/25, i), fmt.Sprintf("package p\n\nconst N%d = %[1]d\n", i))
	}
	for i := range c.done {
		p.write(fmt.Sprintf(".epic-loop/epics/bench/handoffs/T%d.json", i+1), fmt.Sprintf(handoff, i+1))
	}
	p.transcribe(c.transcriptMB * 500)
	p.commitAll()
	p.branchOff()
	p.epicloop("bind", "--session", session)
	p.hook(session, "Stop", "Bound.")
	p.hook(session, "Stop", p.reply(""))
	// A long history on the same 20 tasks: they are unticked, and done again.
	for p.turns < c.turns {
		p.playTask()
		tracker, err := os.ReadFile(filepath.Join(p.dir, p.trackerPath()))
		must(err)
		p.write(p.trackerPath(), strings.NewReplacer("[x]", "[ ]", "Status: done", "Status: todo").Replace(string(tracker)))
	}
	for range 5 {
		p.playTask()
	}
	return p
}

func (p *project) commitAll() {
	p.write("../.gitconfig", "[user]\n\tname = Bench\n\temail = bench@example.invalid\n[gc]\n\tauto = 0\n")
	// Git reads again each file that is as new as its index, as no real one is.
	time.Sleep(1100 * time.Millisecond)
	for _, line := range []string{"init --quiet --initial-branch=main", "add --all", "commit --quiet --message Begin", "gc --quiet"} {
		p.time("", "git", strings.Fields(line)...)
	}
}

// branchOff checks out a branch with a commit for each done task, and moves main on.
func (p *project) branchOff() {
	var stream strings.Builder
	commit := func(branch, message, file string) {
		content := fmt.Sprintf("package p\n\n// %q\n", message)
		fmt.Fprintf(&stream, "commit refs/heads/%s\ncommitter Bench <bench@example.invalid> now\ndata %d\n%sM 644 inline %s\ndata %d\n%s\n",
			branch, len(message), message, file, len(content), content)
	}
	stream.WriteString("reset refs/heads/feature\nfrom main^0\nreset refs/heads/main\nfrom refs/heads/feature\n")
	commit("main", "Move on\n", "other.go")
	for i := range p.done {
		commit("feature", fmt.Sprintf("Add a part\n\nEpic: bench\nTask: T%d\n", i+1), fmt.Sprintf("work/part%d.go", i%40))
	}
	p.time("", "git", "switch", "--quiet", "--detach")
	p.time(stream.String(), "git", "fast-import", "--quiet", "--date-format=now")
	p.time("", "git", "switch", "--quiet", "feature")
}

const handoff = `{"version":1,"taskId":"T%d","title":"Build a part","status":"done","completedAt":"2027-01-01T00:00:00Z","summary":"Add a part",
"verified":true,"attempts":1,"whatChanged":[{"path":"work/part.go","change":"created"}],"hintsForNext":["The parts share one package"],
"checks":[{"command":"true","source":"verify","result":"passed","exitCode":0,"seconds":0.002}],
"brief":"Write the part in work/, with a table test.","report":"Added the part and ran the tests.","used":{"turns":2,"seconds":90,"tokens":52000}}
`

func (c benchCase) tracker() string {
	var b strings.Builder
	b.WriteString("---\nverify: \"true\"\nlimits: {turns: 1000000}\n---\n# Tracker\n\nEpic: Bench\n")
	for i := 1; i <= c.tasks; i++ {
		if i%50 == 1 {
			fmt.Fprintf(&b, "\n### Phase %d: Parts from %d\n\n", i/50+1, i)
		}
		box, status := " ", "todo"
		if i <= c.done {
			box, status = "x", "done"
		}
		if c.messy {
			fmt.Fprintf(&b, "1. [ ] 부품 %d 만들기 🔧\n\t* **acceptance:** 값이 맞다\n\t* **Notes:** %s\n\t* [ ] 시험 쓰기\n\n", i, strings.Repeat("길고 자세한 설명. ", 20))
			continue
		}
		fmt.Fprintf(&b, "- [%s] Kind: implementation | Status: %s | T%d · Build part %[3]d of the feature\n", box, status, i)
		fmt.Fprintf(&b, "  - Outcome: part %d works\n  - Surface: `work/part%[1]d.go`\n  - Acceptance: Part%[1]d multiplies its argument\n", i)
		if i%5 == 0 {
			fmt.Fprintf(&b, "  - Depends: T%d\n", i-1)
		}
	}
	if c.messy {
		return "\ufeff" + strings.ReplaceAll(b.String(), "\n", "\r\n")
	}
	return b.String()
}

func (p *project) trackerPath() string { return ".epic-loop/epics/bench/tracker.md" }

func (p *project) transcriptPath() string { return filepath.Join(p.home, "transcript.jsonl") }

// transcribe appends rows of 2 KB to the session's transcript.
func (p *project) transcribe(rows int) {
	file, err := os.OpenFile(p.transcriptPath(), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	must(err)
	defer file.Close()
	w := bufio.NewWriter(file)
	for i := range rows {
		fmt.Fprintf(w, `{"type":"assistant","message":{"id":"m%d-%d","content":[{"type":"tool_use","input":{"text":%q}}],"usage":{"input_tokens":900,"output_tokens":90}}}`+"\n",
			time.Now().UnixNano(), i, strings.Repeat("word ", 370))
	}
	must(w.Flush())
}

// reply fills in the block of the techlead's pending prompt.
func (p *project) reply(verdict string) string {
	form, ok := roles.ParseControl(p.prompt)
	if !ok || form.Next == "" {
		panic(fmt.Sprintf("%s: expected a techlead's prompt with a ready task, and got: %s", p.name, p.out))
	}
	p.task = form.Next
	return fmt.Sprintf("```epicloop\nturn: %d\n%snext: %s\n```\nWrite the part in work/, with a table test.", form.Turn, verdict, form.Next)
}

// hook delivers an event as Claude Code would.
func (p *project) hook(session, name, text string) cost {
	if p.turns < p.benchCase.turns {
		p.transcribe(1)
	} else {
		p.transcribe(3)
	}
	event, err := json.Marshal(map[string]string{
		"hook_event_name": name, "session_id": session, "cwd": p.dir, "transcript_path": p.transcriptPath(),
		"prompt_id": "p", "last_assistant_message": text, "prompt": text, "source": "compact",
	})
	must(err)
	taken := p.time(string(event), p.binary, "hook", "--host", "claude")
	var reply struct {
		HookSpecificOutput struct{ AdditionalContext string }
	}
	_ = json.Unmarshal(p.out, &reply) // silence is no prompt
	p.prompt = reply.HookSpecificOutput.AdditionalContext
	return taken
}

func (p *project) epicloop(args ...string) cost { return p.time("", p.binary, args...) }

// time runs a program in the project, and returns how long it took.
func (p *project) time(stdin, name string, args ...string) cost {
	cmd := exec.Command(name, args...)
	var stdout, stderr bytes.Buffer
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = p.dir, strings.NewReader(stdin), &stdout, &stderr
	cmd.Env = append([]string{"HOME=" + p.home, "PATH=" + filepath.Join(p.home, "bin") + ":" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}, p.env...)
	began := time.Now()
	err := cmd.Run()
	taken := time.Since(began)
	if err != nil {
		panic(fmt.Sprintf("%s: %s %s: %v\n%s%s", p.name, name, strings.Join(args, " "), err, &stdout, &stderr))
	}
	p.out, p.peakBytes = stdout.Bytes(), cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS != "darwin" {
		p.peakBytes *= 1024
	}
	return cost{taken, cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()}
}

func (p *project) write(name, content string) {
	path := filepath.Join(p.dir, name)
	must(os.MkdirAll(filepath.Dir(path), 0o755))
	must(os.WriteFile(path, []byte(content), 0o644))
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}
