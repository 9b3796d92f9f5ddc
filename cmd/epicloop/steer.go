package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"epicloop/epicstate"
	"epicloop/internal/loop"
	"epicloop/roles"
)

const personsAct = "Only a person may do this. While a run is open it is refused in an agent's shell: use a terminal\nof your own, or type the command as a prompt in the bound session."

// steering completes a command that feeds one act to the machine. Fill, if not
// nil, declares the command's own flags on the act.
func steering(cmd command, fill func(*pflag.FlagSet, *roles.Act)) command {
	if cmd.group == "" {
		cmd.group = groupSteering
	}
	cmd.setup = func(flags *pflag.FlagSet) action {
		slug, act := slugFlag(flags), &roles.Act{Kind: roles.ActKind(cmd.name)}
		if fill != nil {
			fill(flags, act)
		}
		return func(c *console, args []string) error {
			if strings.HasPrefix(cmd.args, "TASK") {
				act.Task, args = args[0], args[1:]
			}
			if act.Text = strings.TrimSpace(strings.Join(args, " ")); act.Text == "" && strings.HasSuffix(cmd.args, "TEXT") {
				return usagef("%s needs some text", cmd.name)
			}
			return steer(c, *slug, *act)
		}
	}
	return cmd
}

func steer(c *console, slug string, act roles.Act) error {
	epic, err := findEpic(slug)
	if err != nil {
		return err
	}
	act.Agent = epicstate.ThisShell().Agent
	out, record, err := loop.Act(context.Background(), epic, act)
	if err != nil {
		return err
	}
	if here, _ := epicstate.FindProject("."); act.Kind == roles.ApproveAct && here.Root != epic.Root {
		fmt.Fprintf(c.out, "The run is in another worktree, and this is its tracker: %s\n", epic.Path(epicstate.TrackerFile))
	}
	printNotices(c, out.Notices)
	// Nothing outside a session can start its next turn.
	switch d, state, complete := record.Driver, &record.State, epic.Completer(record); {
	case !state.Open && (act.Kind == roles.ReopenAct || act.Kind == roles.AnswerAct || act.Kind == roles.RetryAct):
		fmt.Fprintln(c.out, complete(fmt.Sprintf("To go on: epicloop run --slug %s, or type into a session: epicloop start %[1]s", epic.Slug)))
	case state.Status == roles.Paused && !out.Ended && act.Task != "" && d.Headless:
		fmt.Fprintln(c.out, complete("The run is paused. To go on: epicloop run --slug "+epic.Slug))
	case act.Kind == roles.ApproveAct && state.Status == roles.Paused:
		fmt.Fprintf(c.out, "The run is still paused. To go on: %s\n", complete(state.Ending.NextStep))
	case !record.State.Live() || record.State.SentTurn() != nil || act.Kind == roles.NoteAct || act.Kind == roles.PauseAct:
	case d.Headless && !epic.Held(epicstate.RunnerLock):
		fmt.Fprintln(c.out, complete("To go on: epicloop run --slug "+epic.Slug))
	case !d.Headless && !act.Agent:
		fmt.Fprintln(c.out, `To go on, type "continue" in the session.`)
	}
	return nil
}

func pauseCommand() command {
	return steering(command{
		name: "pause", summary: "Pause after the tasks that are under way",
		about:   "It never waits, even while a check runs. Typing stop, pause or halt in the session does the same.",
		example: "epicloop pause\nepicloop pause --now",
	}, func(flags *pflag.FlagSet, act *roles.Act) {
		flags.BoolVar(&act.Now, "now", false, "pause when the turns and checks in progress have ended")
	})
}

func resumeCommand() command {
	return steering(command{
		name: "resume", summary: "Go on after a pause, a planned stop or a limit",
		about:   "A planned stop is passed only if the checks up to it pass on the present files. After a limit, the run\ngets as much again. Only a person may pass either. Typing continue in the session does the same.",
		example: "epicloop resume",
	}, nil)
}

func noteCommand() command {
	return steering(command{
		name: "note", args: "TEXT", minArgs: 1, maxArgs: anyNumber, summary: "Tell the techlead something, once",
		example: `epicloop note "keep the public API as it is"`,
	}, nil)
}

func answerCommand() command {
	return steering(command{
		name: "answer", args: "TASK TEXT", minArgs: 2, maxArgs: anyNumber, summary: "Answer a held task's question and reopen it",
		about:   "The work that was put away when the task was put on hold is applied again when it starts.\n\n" + personsAct,
		example: `epicloop answer T3 "use PostgreSQL"`,
	}, nil)
}

func reopenCommand() command {
	return steering(command{
		name: "reopen", args: "TASK TEXT", minArgs: 2, maxArgs: anyNumber, summary: "Send a done task back with your feedback",
		about:   "Its commit stays. The change is checked like any other, and becomes a new commit.\n\n" + personsAct,
		example: `epicloop reopen T3 "exit with 64, not 2"`,
	}, nil)
}

func retryCommand() command {
	return steering(command{
		name: "retry", args: "TASK", minArgs: 1, maxArgs: 1, summary: "Start a failed task again, clean, and reopen its dependents",
		about: personsAct, example: "epicloop retry T3",
	}, nil)
}

func skipCommand() command {
	return steering(command{
		name: "skip", args: "TASK", minArgs: 1, maxArgs: 1, summary: "Set a task aside, so that the epic can succeed without it",
		about: "Tasks that depend on it go on without it.\n\n" + personsAct, example: "epicloop skip T3",
	}, nil)
}

func approveCommand() command {
	return steering(command{
		name: "approve", summary: "Adopt the tracker's present checks, acceptance and settings",
		about:   "A run's checks, acceptance criteria and limits are fixed when it starts, and edits to them wait for this.\nRead the edits in status first: an agent may have made them.\nThis prints the difference that it adopts, and a run that waited goes on with its work kept.\nIf the run waits only on findings that stand, this also accepts those.\n\n" + personsAct,
		example: "epicloop approve\nepicloop approve --unsandboxed",
	}, func(flags *pflag.FlagSet, act *roles.Act) {
		flags.BoolVar(&act.Options.Unsandboxed, "unsandboxed", false, "only let checks and commit hooks run outside the agent's sandbox")
	})
}

func unbindCommand() command {
	return steering(command{
		name: "unbind", group: groupRunning, summary: "Close the run and release its session",
		about:   "Unfinished work is put away, and restore brings it back. The next run reads the tracker\nafresh. To stop and go on later, use pause.\n\n" + personsAct,
		example: "epicloop unbind",
	}, nil)
}
