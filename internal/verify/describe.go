package verify

import (
	"fmt"
	"slices"
	"strings"

	"epicloop/internal/loop"
	"epicloop/internal/report/display"
	"epicloop/roles"
)

// tailLines is how much of a failed check's output is shown.
const tailLines = 8

// DescribeCommands lists, for a terminal, what may run and what may not.
func (p *Proof) DescribeCommands() string {
	var b strings.Builder
	list := func(heading string, commands []string) {
		if len(commands) > 0 {
			fmt.Fprintln(&b, heading)
		}
		for _, command := range commands {
			fmt.Fprintln(&b, indented(command))
		}
	}
	switch {
	case loop.Barred(p.record) != nil:
		list("Commands that wait for \"epicloop approve --unsandboxed\":", p.Commands)
	case p.Sandboxed:
		list("Commands that may run, in Codex's sandbox:", p.Commands)
	default:
		list("Commands that may run:", p.Commands)
	}
	list("Commands that are not run, because no person approved them:", p.Unapproved)
	return b.String()
}

// Describe says, for a terminal, what came of Run.
func (p *Proof) Describe() string {
	if len(p.Tasks) == 0 {
		return p.Slug + ": no task is done, so there is nothing to verify.\n"
	}
	var b strings.Builder
	var noReceipt []string
	byResult, byProof := map[roles.Result][]string{}, map[roles.Proof]int{}
	for _, t := range p.Tasks {
		at := ""
		if p.Each && t.Commit != "" {
			at = fmt.Sprintf(" at %.7s", t.Commit)
		}
		fmt.Fprintf(&b, "%-8s %s%s  %s\n", t.Result, t.ID, at, display.Fit(t.Title, 50))
		if t.Repeated {
			fmt.Fprintln(&b, indented("the experiments were repeated: it is "+string(t.Proof)))
		}
		byProof[t.Proof]++
		switch {
		case t.Problem != "":
			fmt.Fprintln(&b, indented(t.Problem))
		case len(t.Checks) == 0:
			fmt.Fprintln(&b, indented("it has no check"))
		default:
			describeChecks(&b, t.Checks)
		}
		if byResult[t.Result] = append(byResult[t.Result], t.ID); !t.Receipt {
			noReceipt = append(noReceipt, t.ID)
		}
	}
	if len(p.Until) > 0 {
		fmt.Fprintf(&b, "%-8s the epic's final checks\n", resultOf(p.Until))
		describeChecks(&b, p.Until)
	}
	p.describeOutput(&b)
	fmt.Fprintln(&b)
	for _, group := range []struct {
		name string
		ids  []string
	}{{"Broken", byResult[roles.Red]}, {"Not run", byResult[roles.NotRun]}, {"No receipt", noReceipt}} {
		if len(group.ids) > 0 {
			fmt.Fprintf(&b, "%s: %s\n", group.name, strings.Join(group.ids, ", "))
		}
	}
	if fmt.Fprintf(&b, "Proof: %d proved, %d checked, %d unverified", byProof[roles.Proved], byProof[roles.OnlyChecked], byProof[roles.Unverified]); p.Each || byProof[roles.Proved] == 0 {
		fmt.Fprintln(&b, ".")
	} else {
		fmt.Fprintln(&b, ", as on record. --each repeats the experiments.")
	}
	passed := fmt.Sprintf("the checks of %d of %s passed", len(byResult[roles.Passed]), roles.Count(len(p.Tasks), "done task"))
	switch {
	case p.Proved:
		fmt.Fprintf(&b, "%s is proved: %s.\n", p.Slug, passed)
	case len(byResult[roles.Passed]) < len(p.Tasks):
		fmt.Fprintf(&b, "%s is not proved: %s.\n", p.Slug, passed)
	case len(p.Until) > 0 && resultOf(p.Until) != roles.Passed:
		fmt.Fprintf(&b, "%s is not proved: its final checks did not pass.\n", p.Slug)
	default:
		fmt.Fprintf(&b, "%s is not proved: the checks pass, but not every task has a receipt. --allow-no-receipt accepts that.\n", p.Slug)
	}
	return b.String()
}

func describeChecks(b *strings.Builder, checks []roles.Receipt) {
	for _, r := range checks {
		if r.Result != roles.Passed || len(r.Flaky) > 0 {
			fmt.Fprintln(b, indented(r.String()))
		}
	}
}

// describeOutput shows each failure's last lines once, however many tasks share it.
func (p *Proof) describeOutput(b *strings.Builder) {
	shown := map[[2]string]bool{}
	for _, r := range p.all() {
		key := [2]string{r.Command, r.Log}
		if !r.Failed() || shown[key] {
			continue
		}
		shown[key] = true
		lines := strings.Split(r.Output(), "\n")
		if len(r.Tests.Failures) == 0 {
			lines = lines[max(len(lines)-tailLines, 0):]
		}
		lines = append(lines, r.Advice)
		if r.Log != "" {
			lines = append(lines, "Log: "+r.Log)
		}
		lines = slices.DeleteFunc(lines, func(line string) bool { return line == "" })
		fmt.Fprintf(b, "\n%s:\n%s\n", display.Line(r.String()), indented(strings.Join(lines, "\n")))
	}
}

func indented(text string) string {
	return "  " + strings.ReplaceAll(display.Clean(text), "\n", "\n    ")
}
