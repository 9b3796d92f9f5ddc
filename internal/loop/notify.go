package loop

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"epicloop/epicstate"
	"epicloop/internal/config"
	"epicloop/internal/proc"
	"epicloop/internal/prose"
	"epicloop/internal/report/display"
	"epicloop/internal/secret"
	"epicloop/roles"
)

// A Notification is what the user's notify command reads. Every field is present.
type Notification struct {
	Event   string          `json:"event"` // ending, question, milestone or test
	Time    time.Time       `json:"time"`
	Project string          `json:"project"`
	Slug    string          `json:"slug"`
	State   roles.RunStatus `json:"state"`
	Cause   string          `json:"cause"`
	Task    string          `json:"task"`
	Text    string          `json:"text"` // the reason, the question or the milestone's id
	Next    string          `json:"next"`
	Message string          `json:"message"` // one line for a person
}

// Self is the path of the epicloop binary, which sends notifications in the background.
var Self string

// notificationsVariable hands a step's notifications to the process that sends
// them. Unlike a pipe it cannot make the step wait, and it leaves no file.
const notificationsVariable = "EPICLOOP_NOTIFICATIONS"

// notify has the step's endings, questions and milestones sent by a process of
// their own, so that nothing about them can fail or delay the loop.
func (l *Loop) notify() {
	list := l.notifications()
	if len(list) == 0 || Self == "" {
		return
	}
	user, err := config.Load()
	if err == nil && user.Notify != "" {
		err = l.sendInBackground(list)
	}
	if err != nil {
		l.out.Notices = append(l.out.Notices, "No notification was sent: "+display.Clean(err.Error()))
	}
}

func (l *Loop) notifications() []Notification {
	var list []Notification
	for _, e := range l.out.Events {
		n := Notification{Event: e.Event, Time: e.T, Project: l.latest.Epic.Root, Slug: l.latest.Epic.Slug, State: l.latest.Record.State.Status}
		var message string
		switch e.Event {
		case epicstate.RunEnded:
			if !l.out.Ended {
				continue // the same step set the run going again
			}
			n.State, n.Cause, n.Next = e.State, e.Type, l.latest.complete(l.latest.Record.State.Ending.NextStep)
			message = string(e.State) + ": %s"
		case epicstate.QuestionAsked:
			n.Task, n.Next = e.TaskID, fmt.Sprintf("epicloop answer --slug %s %s TEXT", n.Slug, e.TaskID)
			message = e.TaskID + " asks: %s"
			if roles.IsDenial(e.Text) {
				n.Next, message = roles.AfterDenial(e.TaskID), e.TaskID+" is held: %s"
			}
		case epicstate.MilestoneEnded:
			message = "milestone %s has ended"
		default:
			continue
		}
		n.Text = prose.ClipMiddle(display.Clean(secret.Redact(e.Text)), 2000)
		n.Message = display.Fit(n.Slug+": "+fmt.Sprintf(message, n.Text), 300)
		list = append(list, n)
	}
	return list
}

func (l *Loop) sendInBackground(list []Notification) error {
	encoded, err := json.Marshal(list)
	if err != nil {
		return err
	}
	cmd := exec.Command(Self, "notify")
	cmd.Dir, cmd.Env = filepath.Dir(config.Path()), append(os.Environ(), notificationsVariable+"="+string(encoded))
	if path, err := l.latest.Epic.Runtime("notify.log"); err == nil {
		if log, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644); err == nil {
			defer log.Close()
			cmd.Stderr = log
		}
	}
	return proc.Detach(cmd)
}

// Notify runs the user's command for each notification that a step handed to
// this process, in order, or else for one that is a test.
func Notify(ctx context.Context) error {
	user, err := config.Load()
	if err != nil {
		return err
	}
	if user.Notify == "" {
		return fmt.Errorf("no notify command is set\nhint: add \"notify: COMMAND\" to %s", config.Path())
	}
	list := []Notification{{Event: "test", Time: time.Now().UTC(), Message: "epicloop: this is a test"}}
	if handed := os.Getenv(notificationsVariable); handed != "" {
		if err := json.Unmarshal([]byte(handed), &list); err != nil {
			return fmt.Errorf("read %s: %w", notificationsVariable, err)
		}
	}
	var errs []error
	for _, n := range list {
		if err := send(ctx, user, n); err != nil {
			errs = append(errs, fmt.Errorf("%s: the notify command, given the %s: %w", n.Time.Format(time.RFC3339), n.Event, err))
		}
	}
	return errors.Join(errs...)
}

// send runs the command in the folder of the user's settings. In the project, a
// relative path would name a file that an agent can write.
func send(ctx context.Context, user config.Config, n Notification) error {
	line, err := json.Marshal(n)
	if err != nil {
		return err
	}
	cmd, words := proc.Shell(user.Notify), proc.NewTail(2000)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = filepath.Dir(config.Path()), bytes.NewReader(append(line, '\n')), io.Discard, words
	cmd.Env = append(os.Environ(), notificationsVariable+"=")
	group, err := proc.Start(cmd)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, user.NotifyTimeout())
	defer cancel()
	keep := context.AfterFunc(ctx, func() { group.Stop(time.Second) })
	switch err := group.Wait(); {
	case !keep():
		return fmt.Errorf("it did not end within %s\nhint: notify-seconds sets that time", user.NotifyTimeout())
	case err != nil && words.String() != "":
		return fmt.Errorf("%w: %s", err, display.Line(secret.Redact(words.String())))
	default:
		return err
	}
}
