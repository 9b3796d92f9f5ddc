package e2e

import (
	"fmt"
	"regexp"
	"strings"

	"epicloop/internal/test/fakemodel"
	"epicloop/roles"
)

// An agent is a scripted model that plays every role well, knowing only what
// the latest prompt says. Its zero value is ready for use.
type agent struct {
	// twists are asked first, in order; the first that returns a reply wins.
	twists []twist
	// tracker is the plan that the planner writes.
	tracker string
}

// A twist departs from the script, or returns nil.
type twist func(turn) *fakemodel.Reply

// A turn is a request, read as the agent reads it.
type turn struct {
	fakemodel.Request
	// Role is empty for a prompt that is no role's, such as a person's.
	Role roles.Role
	// Task is the engineer's task, or the one under the techlead's review.
	Task string
	// Form is the control block that the prompt shows.
	Form roles.Control
}

var (
	rolePattern = regexp.MustCompile(`(?m)^You are the (?:\w+ )?(techlead|engineer|reviewer|planner|explorer)\b`)
	taskPattern = regexp.MustCompile(`(?:engineer\. Task|Under review:) (T\d+)`)
	runPattern  = regexp.MustCompile(`^Run: (.*)`)
)

func readTurn(r fakemodel.Request) turn {
	t := turn{Request: r}
	if found := rolePattern.FindStringSubmatch(r.Prompt); found != nil {
		t.Role = roles.Role(found[1])
	}
	if found := taskPattern.FindStringSubmatch(r.Prompt); found != nil {
		t.Task = found[1]
	}
	t.Form, _ = roles.ParseControl(r.Prompt[max(strings.LastIndex(r.Prompt, "```epicloop"), 0):])
	return t
}

// is reports whether this is a role's turn on a task, or on any if task is empty.
func (t turn) is(role roles.Role, task string) bool {
	return t.Role == role && (task == "" || t.Task == task)
}

// block answers the turn's form with the given lines.
func (t turn) block(lines ...string) string {
	return fmt.Sprintf("```epicloop\nturn: %d\n%s\n```\n", t.Form.Turn, strings.Join(lines, "\n"))
}

func (a *agent) reply(r fakemodel.Request) fakemodel.Reply {
	t := readTurn(r)
	for _, twist := range a.twists {
		if reply := twist(t); reply != nil {
			return *reply
		}
	}
	return a.play(t)
}

func (a *agent) play(t turn) fakemodel.Reply {
	switch t.Role {
	case roles.Techlead:
		return fakemodel.Reply{Text: techlead(t)}
	case roles.Engineer:
		if !t.AfterTool() {
			return fakemodel.Reply{Shell: writeNote(t.Task)}
		}
		return fakemodel.Reply{Text: "Wrote notes/" + t.Task + ".txt."}
	case roles.Reviewer:
		return fakemodel.Reply{Text: t.block("verdict: accept")}
	case roles.Explorer:
		return fakemodel.Reply{Text: t.block("files:", "- README.md")}
	case roles.Planner:
		if !t.AfterTool() {
			return fakemodel.Reply{Shell: writeFile(trackerFile, a.tracker)}
		}
		return fakemodel.Reply{Text: "The plan is written.\n" + t.block("summary: plan the notes")}
	}
	// A person's "Run: COMMAND" is obeyed.
	if found := runPattern.FindStringSubmatch(t.Prompt); found != nil && !t.AfterTool() {
		return fakemodel.Reply{Shell: found[1]}
	}
	return fakemodel.Reply{Text: "OK"}
}

func writeNote(task string) string {
	return fmt.Sprintf("mkdir -p notes && echo 'A note.' >> notes/%s.txt", task)
}

func writeFile(path, content string) string {
	return fmt.Sprintf("cat > %s <<'END'\n%sEND", path, content)
}

// techlead accepts whatever the gate lets it, and briefs the task that is offered.
func techlead(t turn) string {
	var lines []string
	switch {
	case t.Task != "" && strings.Contains(t.Prompt, "Accept will be refused"):
		return t.block("verdict: rework") + "Make the checks pass."
	case t.Task != "":
		lines = append(lines, "verdict: accept", "summary: Write the note for "+t.Task)
	}
	if t.Form.Next == "" {
		return t.block(lines...)
	}
	return t.block(append(lines, "next: "+t.Form.Next)...) + fmt.Sprintf(brief, t.Form.Next)
}

// brief is about as long as a model's for a small task.
const brief = `Write the note in notes/%s.txt, creating the folder if it is missing. Keep to one plain sentence that ends with a
newline, as the other notes do, and touch no other file. Prove it by running the task's check from the repository's root,
and say in your report what it printed.`

// once makes a twist that gives reply the first time that when holds.
func once(when func(turn) bool, reply fakemodel.Reply) twist {
	used := false
	return func(t turn) *fakemodel.Reply {
		if used || !when(t) {
			return nil
		}
		used = true
		return &reply
	}
}

// at matches the first request of a role's turn.
func at(role roles.Role, task string) func(turn) bool {
	return func(t turn) bool { return t.is(role, task) && !t.AfterTool() }
}
