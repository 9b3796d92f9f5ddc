//go:build unix

package upgradetest

import (
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"epicloop/internal/test/blackbox"
)

// binary is the epicloop under test.
var binary string

func TestMain(m *testing.M) { blackbox.Main(m, &binary) }

func TestFormat1OpensAndCarriesOn(t *testing.T) {
	for _, scene := range scenes() {
		t.Run(scene.name, func(t *testing.T) {
			t.Parallel()
			u := &upgrade{Session: blackbox.Session{Site: blackbox.NewSite(t, t.TempDir(), binary)}, scene: scene}
			notes := unpack(u.Site, fixturePath(scene.name))
			u.Must(json.Unmarshal([]byte(notes["moment"]), &u.was))
			t.Cleanup(func() {
				if t.Failed() {
					t.Logf("%s\n%s", scene.about, strings.Join(u.trace, "\n"))
				}
			})
			head, refs, work := u.Git("rev-parse", "HEAD"), u.Git("for-each-ref", "refs/epicloop/"), u.oldWork()

			u.expectOpens()
			if scene.flags == nil {
				u.finishLive()
			} else {
				u.finishHeadless()
			}
			u.Settle()
			u.expectCommits()
			u.expectCounts()
			u.expectKept(strings.TrimSpace(head), refs, work)
			if now := personsFiles(u.Site); now != notes["person"] {
				t.Errorf("the person's files were\n%s\nand are\n%s", notes["person"], now)
			}
			if left := u.Git("status", "--porcelain", "--", ":!mine"); left != "" {
				t.Errorf("left uncommitted:\n%s", left)
			}
			if trees := u.Git("worktree", "list"); strings.Count(trees, "\n") != 1 {
				t.Errorf("a worktree was left:\n%s", trees)
			}
			if alarm := regexp.MustCompile(`.*(stayed|no longer ignores|changes of yours|removed or deferred).*`).FindString(strings.Join(u.trace, "\n")); alarm != "" {
				t.Errorf("a false alarm: %s", alarm)
			}
			if scene.noted != (u.heard == 1) || u.heard > 1 {
				t.Errorf("the note was in %d prompts", u.heard)
			}
		})
	}
}

// An upgrade is a run that the release began and today's binary carries on.
type upgrade struct {
	blackbox.Session
	scene
	was moment

	mu    sync.Mutex
	trace []string
	turns int      // that today's agents have had
	built []string // the task of each turn of an engineer
	heard int      // prompts that held the note
}

// spent is the total of "cost --json".
type spent struct {
	Turns  int `json:"turns"`
	Tokens int `json:"tokens"`
}

func spending(s *blackbox.Site) spent {
	var cost struct{ Total spent }
	s.Must(json.Unmarshal([]byte(s.Epicloop("cost", "--json")), &cost))
	return cost.Total
}

// expectOpens looks at the run in every way, and wants to see what the release saw.
func (u *upgrade) expectOpens() {
	status, tasks := u.Status(), slices.Clone(u.was.Status.Tasks)
	for i := range tasks {
		if further, ok := u.further[tasks[i].ID]; ok {
			if tasks[i].Status = further; further == "need-review" {
				tasks[i].Attempts++
			}
		}
	}
	if status.State != u.was.Status.State || status.Cause != u.was.Status.Cause || !reflect.DeepEqual(status.Tasks, tasks) {
		u.Errorf("the status was\n%+v\nand is\n%+v", u.was.Status, status)
	}
	if now := spending(u.Site); now != u.was.Spent {
		u.Errorf("the cost was %+v and is %+v", u.was.Spent, now)
	}
	subject := "Part 1"
	if len(status.Tasks) == 0 {
		subject = "Write three parts"
	}
	for command, want := range map[string]string{
		"status": "Part 1", "log": "tokens", "cost": "total", "report --format markdown": subject, "report --output -": subject,
	} {
		if out := u.Epicloop(strings.Fields(command)...); !strings.Contains(strings.ToLower(out), strings.ToLower(want)) {
			u.Errorf("%s does not say %q:\n%.1000s", command, want, out)
		}
	}
}

// answer plays any role. It goes by the prompt alone, and accepts everything.
func (u *upgrade) answer(prompt blackbox.Prompt, dir string) string {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.trace = append(u.trace, "turn: "+turnOf(prompt)); len(u.trace) > 100 {
		u.Fatalf("the run does not end; the last prompt is\n%s", prompt)
	}
	if prompt.Role() != "" {
		u.turns++
	}
	if strings.Contains(string(prompt), note) {
		u.heard++
	}
	if prompt.Role() != "engineer" {
		return otherRole(u.Site, prompt)
	}
	u.built = append(u.built, prompt.Task())
	addLine(u.Site, dir, prompt.Task(), prompt.Task()+" new")
	return "Built it."
}

// finishLive goes on in the same session. Whenever that falls idle, the person
// types what the status calls for.
func (u *upgrade) finishLive() {
	u.Typed, u.Continued = u.was.Typed, u.was.Continued
	reply, hasTurn := blackbox.Reply{Prompt: u.was.Prompt}, u.was.Prompt != ""
	var needed []string
	for resumed := false; ; {
		for hasTurn {
			reply = u.Stop(u.answer(reply.Prompt, u.Root))
			hasTurn, resumed, u.trace = reply.Prompt != "", true, append(u.trace, reply.Told)
		}
		status, line := u.Status(), "continue"
		for _, task := range status.Tasks {
			if status.State == "waiting" && task.Status == "on-hold" {
				line, needed = "epicloop answer "+task.ID+" Blue.", append(needed, "answer "+task.ID)
			} else if status.State == "partial" && task.Status == "failed" {
				line, needed = "epicloop retry "+task.ID, append(needed, "retry "+task.ID)
			}
		}
		if status.State == "success" && slices.Equal(needed, u.wayOn) {
			return
		}
		if line == "continue" && resumed || len(needed) > len(u.wayOn) {
			u.Fatalf("after %q the run stands at %+v", needed, status)
		}
		reply, hasTurn = u.Type(line)
		resumed, u.trace = true, append(u.trace, "typed: "+line, reply.Told)
	}
}

func (u *upgrade) finishHeadless() {
	u.ServeAgent(u.answer)
	output := u.Epicloop(append([]string{"run"}, u.flags...)...)
	u.mu.Lock()
	defer u.mu.Unlock()
	u.trace = append(u.trace, output)
}

// expectCommits wants one commit for each task, with the work that was done before
// the upgrade, and no more turns than the rest of it needs.
func (u *upgrade) expectCommits() {
	commits := u.TaskCommits()
	for i, want := range u.commits {
		task := fmt.Sprint("T", i+1)
		if len(commits[task]) != 1 {
			u.Fatalf("%s has the commits %v", task, commits[task])
		}
		for _, name := range taskFiles(task) {
			content := u.Git("show", commits[task][0]+":"+name)
			lines := strings.NewReplacer(task+" ", "", "\n", ",").Replace(content)
			if !regexp.MustCompile("^"+want+",$").MatchString(lines) || u.Read(name) != content {
				u.Errorf("%s was committed as %q and is %q, want %s", name, content, u.Read(name), want)
			}
		}
		if got := strings.Count(strings.Join(u.built, " "), task); got != strings.Count(want, "new") {
			u.Errorf("the engineer had %d more turns at %s", got, task)
		}
	}
	if u.name == "after_red" {
		u.Git("cat-file", "-e", commits["T2"][0]+":tests/test_T2.sh")
	}
}

// expectCounts wants the attempts and turns of before the upgrade to be counted still.
func (u *upgrade) expectCounts() {
	status := u.Status()
	if status.State != "success" || len(status.Tasks) != len(u.commits) {
		u.Fatalf("the run stands at %+v", status)
	}
	for i, was := range u.was.Status.Tasks {
		now, afresh := status.Tasks[i].Attempts, slices.Contains(u.wayOn, "retry "+was.ID) || slices.Contains(u.wayOn, "answer "+was.ID)
		if !afresh && (now < was.Attempts || now > was.Attempts+1 || was.Status == "done" && now != was.Attempts) {
			u.Errorf("%s had %d attempts and has %d", was.ID, was.Attempts, now)
		}
	}
	if now := spending(u.Site); now.Turns < u.was.Spent.Turns+u.turns || now.Tokens < u.was.Spent.Tokens {
		u.Errorf("the cost was %+v, and after %d more turns it is %+v", u.was.Spent, u.turns, now)
	}
}

// oldWork returns every line that an engineer of the release wrote, wherever it lies.
func (u *upgrade) oldWork() []string {
	fixture, err := os.ReadFile(fixturePath(u.name))
	u.Must(err)
	return slices.Compact(slices.Sorted(slices.Values(regexp.MustCompile(`(?m)^T\d old \d$`).FindAllString(string(fixture), -1))))
}

// expectKept wants the history and the saved work to stand, and all the old work
// to be committed or under a ref.
func (u *upgrade) expectKept(head, refs string, work []string) {
	u.Git("merge-base", "--is-ancestor", head, "HEAD")
	now := u.Git("for-each-ref", "refs/epicloop/")
	for ref := range strings.Lines(refs) {
		if !strings.Contains(now, ref) {
			u.Errorf("this ref has gone or moved: %s", ref)
		}
	}
	history := u.Git("log", "--patch", "HEAD", "--glob=refs/epicloop/*", "--", "T*.txt")
	for _, line := range work {
		if !strings.Contains(history, "\n+"+line+"\n") {
			u.Errorf("the line %q is lost", line)
		}
	}
}
