// Package demo runs a small epic through the real hook, checks and commits.
// Only the agent is scripted.
package demo

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"epicloop/epicstate"
	"epicloop/internal/prose"
	"epicloop/roles"
)

type demo struct {
	self, dir, home string
	out             io.Writer
	scripts         map[string]*script
	task            string // the last one that the engineer worked on
}

// Run plays the demo in dir, an empty folder, with the epicloop binary at self.
func Run(self, dir string, out io.Writer) error {
	d := &demo{self: self, dir: filepath.Join(dir, "calc"), home: filepath.Join(dir, "home"), out: out, scripts: scripts()}
	fmt.Fprint(out, "The agent in this demo is scripted, and no model is called.\nThe hook, the checks and the commits are real.\n\n")
	if err := d.setUp(); err != nil {
		return err
	}
	if err := d.show(d.self, "bind", "--slug", "calc", "--mode", "implementation", "--session", "demo"); err != nil {
		return err
	}
	for message, more := "Bound.", true; more; {
		prompt, err := d.stop(message)
		if more = prompt != ""; more && err == nil {
			message, err = d.reply(prompt)
		}
		if err != nil {
			return err
		}
	}
	for id, s := range d.scripts {
		if len(s.turns) > 0 {
			return fmt.Errorf("the demo ended before %s had been put right", id)
		}
	}
	fmt.Fprintln(out)
	if err := d.show("git", "log", "--oneline", "--no-decorate"); err != nil {
		return err
	}
	var status struct{ State roles.RunStatus }
	text, err := d.run("", d.self, "status", "--json")
	if err == nil {
		err = json.Unmarshal([]byte(text), &status)
	}
	if err == nil && status.State != roles.Success {
		err = fmt.Errorf("the demo's epic is %s, and should have succeeded", status.State)
	}
	return err
}

func (d *demo) setUp() error {
	err := d.write(map[string]string{
		"calc.sh": "", "test.sh": tests, epicstate.Folder + "/epics/calc/tracker.md": tracker,
		"../home/.gitconfig": "[user]\n\tname = epicloop demo\n\temail = demo@example.invalid\n",
	})
	for _, args := range [][]string{{"init", "--quiet"}, {"add", "--all"}, {"commit", "--quiet", "--message", "chore: plan a calculator"}} {
		if err == nil {
			_, err = d.run("", "git", args...)
		}
	}
	return err
}

func (d *demo) write(files map[string]string) error {
	for name, content := range files {
		if err := epicstate.WriteFile(filepath.Join(d.dir, name), []byte(content)); err != nil {
			return err
		}
	}
	return nil
}

// run runs a program in the project, with a home of its own, and with none of
// the user's git settings or session variables.
func (d *demo) run(stdin, name string, args ...string) (string, error) {
	cmd := exec.Command(name, args...)
	cmd.Env = []string{"HOME=" + d.home, "USERPROFILE=" + d.home, "GIT_CONFIG_NOSYSTEM=1", "PATH=" + os.Getenv("PATH"), "SystemRoot=" + os.Getenv("SystemRoot")}
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stdin, cmd.Stderr = d.dir, strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w\n%s", filepath.Base(name), args[0], err, stderr.String())
	}
	return string(out), nil
}

func (d *demo) show(name string, args ...string) error {
	out, err := d.run("", name, args...)
	fmt.Fprintf(d.out, "$ %s %s\n%s\n", filepath.Base(name), strings.Join(args, " "), out)
	return err
}

func (d *demo) say(who, text string) {
	fmt.Fprintf(d.out, "%-9s %s\n", who, strings.ReplaceAll(text, "\n", "\n"+strings.Repeat(" ", 10)))
}

// stop ends the agent's turn as Claude Code would, and returns the next prompt.
func (d *demo) stop(message string) (string, error) {
	event, err := json.Marshal(map[string]string{"hook_event_name": "Stop", "session_id": "demo", "cwd": d.dir, "last_assistant_message": message})
	if err != nil {
		return "", err
	}
	out, err := d.run(string(event), d.self, "hook", "--host", "claude")
	if err != nil || out == "" {
		return "", err
	}
	var reply struct {
		Reason, SystemMessage string
		HookSpecificOutput    struct{ AdditionalContext string }
	}
	if err := json.Unmarshal([]byte(out), &reply); err != nil {
		return "", err
	}
	if reply.SystemMessage != "" {
		d.say("epicloop", strings.TrimPrefix(reply.SystemMessage, "epicloop: "))
	}
	return reply.Reason + reply.HookSpecificOutput.AdditionalContext, nil
}

// reply plays the role that a prompt is for. The techlead believes every report
// until epicloop refuses its accept.
func (d *demo) reply(prompt string) (string, error) {
	form, isTechlead := roles.ParseControl(prompt)
	if !isTechlead {
		return d.engineer(prompt)
	}
	verdict, brief := "", ""
	if next := d.scripts[form.Next]; next != nil {
		brief = next.brief
	}
	_, refusal, refused := strings.Cut(prompt, "Accept was refused: ")
	switch {
	case refused:
		_, failure, _ := strings.Cut(prompt, "FAIL: ")
		if before, _, changed := strings.Cut(prompt, "\nAs it was, it fails"); changed {
			failure = "an old expectation changed in " + before[strings.LastIndex(before, "\n")+1:]
		}
		d.say("epicloop", "Accept refused: "+prose.FirstLine(refusal)+"\n"+prose.FirstLine(failure))
		d.say("techlead", "Rework "+d.task+".")
		verdict, brief = "verdict: rework\n", "Fix this: "+prose.FirstLine(failure)
	case d.task != "":
		d.say("techlead", "Accept "+d.task+".")
		verdict = "verdict: accept\nsummary: " + d.scripts[d.task].subject + "\n"
	}
	return fmt.Sprintf("```epicloop\nturn: %d\n%snext: %s\n```\n%s", form.Turn, verdict, form.Next, brief), nil
}

func (d *demo) engineer(prompt string) (string, error) {
	for id, s := range d.scripts {
		if strings.Contains(prose.FirstLine(prompt), id+":") && len(s.turns) > 0 {
			next := s.turns[0]
			d.task, s.turns = id, s.turns[1:]
			d.say("engineer", fmt.Sprintf("%s: %q", id, next.report))
			return next.report, d.write(next.files)
		}
	}
	return "", fmt.Errorf("the demo has no script for this prompt:\n%s", prompt)
}
