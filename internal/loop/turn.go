package loop

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"epicloop/epicstate"
	"epicloop/internal/gate"
	"epicloop/internal/git"
	"epicloop/internal/prose"
	"epicloop/internal/secret"
	"epicloop/internal/workspace"
	"epicloop/internal/workspace/installs"
	"epicloop/roles"
)

// An OpenTurn is a turn that an agent can start on. It is zero if the run has
// stopped instead.
type OpenTurn struct {
	Prompt string
	Dir    string   // where the agent works
	Env    []string // what its commands need there
	Task   roles.Task
}

// OpenTurn hands a workspace to the agent of a turn that the machine has sent,
// and returns its prompt. What changes there from now on is that turn's.
func (l *Loop) OpenTurn(ctx context.Context, number int) (OpenTurn, error) {
	f := l.facts()
	t := f.Record.State.Turn(number)
	if t == nil || !t.IsSent() {
		return OpenTurn{}, nil
	}
	opened := OpenTurn{Dir: f.Epic.Root}
	w, err := l.spaceOfTurn(ctx, t)
	if err == nil && w != nil {
		if err = w.Look(); err == nil {
			err = l.pinLook(ctx, w)
		}
	}
	if err != nil {
		return OpenTurn{}, l.haltForGit(ctx, err)
	}
	if t.Workspace == roles.Scratch {
		opened.Dir = w.Root
	}
	opened.Env = installs.Env(opened.Dir)
	var told []string
	l.mu.Lock() // the tracker is shared with the steps
	if l.latest.tracker == nil {
		l.latest.parse, _ = l.latest.renewed(f.Epic)
	}
	f.parse = l.latest.parse
	opened.Task = f.planned(t.Task)
	opened.Prompt, told, err = f.prompt(t, w)
	if w != nil {
		l.out.Notices, w.Notices = append(l.out.Notices, w.Notices...), nil
	}
	l.mu.Unlock()
	if err != nil {
		return OpenTurn{}, l.Halt(ctx, roles.Halt{Cause: roles.HostTrouble, Reason: "the prompt could not be made: " + err.Error(), Remedy: "put that right"})
	}
	opened.Prompt = l.withPermissions(&f.Record.State, t, opened)
	f.keepPrompt(t.Number, t.Role, opened.Prompt)
	if len(told) > 0 {
		err = l.Step(ctx, func(s *Step) error {
			s.Record.Driver.Told = withTold(s.Record.Driver.Told, told)
			return s.Save()
		})
	}
	if who := workspace.OtherRole; w != nil && err == nil {
		if t.Role == roles.Engineer {
			who = workspace.Engineer
		}
		err = w.BeginTurn(who)
	}
	return opened, err
}

// spaceOfTurn returns the workspace that a turn has to itself, or nil.
func (l *Loop) spaceOfTurn(ctx context.Context, t *roles.Turn) (*workspace.Workspace, error) {
	if t != nil && t.Workspace == "" {
		return nil, nil
	} else if t == nil {
		return l.main()
	}
	return l.spaceOf(ctx, t.Workspace, l.Record().State.Attempt(t.Task))
}

// haltForGit pauses the run if an error is git's, and returns any other.
func (l *Loop) haltForGit(ctx context.Context, err error) error {
	var trouble *git.Error
	if !errors.As(err, &trouble) || !l.Record().State.Live() {
		return err
	}
	return l.Halt(ctx, roles.Halt{Cause: roles.GitTrouble, Reason: secret.Redact(trouble.Error()), Remedy: "put that right"})
}

// reportBytes bounds what is kept of an engineer's report.
const reportBytes = 16 << 10

// EndTurn looks at what an agent has done, and feeds the end of its turn: a Reply,
// a Lost or an APIError. The turn is nil if a session's agent had no prompt of the run's.
func (l *Loop) EndTurn(ctx context.Context, t *roles.Turn, event roles.Event, spend epicstate.Spend) error {
	ctx = context.WithoutCancel(ctx) // the turn was paid for, whatever happens now
	played := roles.Played{}
	if t != nil {
		played.Turn = t.Number
	}
	if spend.Usage != nil {
		played.Tokens = spend.Usage.Total()
	}
	if spend.CostUSD != nil {
		played.USD = *spend.CostUSD
	}
	played.Fallback = spend.Fallback
	w, err := l.spaceOfTurn(ctx, t)
	if err == nil && w != nil {
		err = w.EndTurn()
	}
	switch {
	case event.APIError != nil:
		event.APIError.Played = played
	case event.Lost != nil:
		event.Lost.Played = played
	default:
		if event.Reply.Played = played; err == nil {
			err = l.facts().readReply(t, w, event.Reply)
		}
		if err != nil {
			event = roles.Event{Lost: &roles.Lost{Played: played}}
		}
	}
	dropped := ""
	if err == nil && w != nil {
		dropped = w.Dropped()
	}
	event.Driven = l.drives() && err == nil && dropped == "" && (event.Lost == nil || !event.Lost.Cancelled)
	if stepErr := l.Step(ctx, func(s *Step) error {
		if err == nil && w != nil && w.Root == s.Epic.Root {
			if err := s.rescueRecords(true); err != nil {
				return err
			}
		}
		s.remember(w)
		s.spend = spend
		return s.Feed(event)
	}); stepErr != nil || err != nil {
		return l.haltForGit(ctx, errors.Join(err, stepErr))
	}
	if dropped == "" {
		return nil
	}
	return l.Halt(ctx, roles.Halt{
		Cause:  roles.GitTrouble,
		Reason: fmt.Sprintf("history was rewritten during the agent's turn: the branch no longer holds commit %.12s", dropped),
		Remedy: fmt.Sprintf("bring it back with git merge %.12s, or accept the new history", dropped),
	})
}

// readReply adds to a reply what the machine cannot find out: the state of the
// workspace, and what comes of the paths that its block names.
func (f facts) readReply(t *roles.Turn, w *workspace.Workspace, reply *roles.Reply) error {
	reply.Text = f.Epic.Portable(secret.Redact(reply.Text))
	if t == nil || w == nil {
		return nil
	}
	if reply.Files = w.Files(); t.Role == roles.Engineer {
		reply.Text = prose.ClipMiddle(reply.Text, reportBytes)
		return nil
	}
	control, _ := roles.ControlFor(reply.Text, t.Number)
	switch {
	case control.Turn != t.Number:
	case t.Role == roles.Explorer:
		var err error
		reply.Survey, err = f.survey(w, control.Files)
		return err
	case t.Task != "" && len(control.Leave)+len(control.Take) > 0:
		r, err := w.Reassign(control.Leave, control.Take)
		if err != nil {
			return err
		}
		reply.Reassigned = &roles.Reassigned{Left: r.Left, Taken: r.Taken, Refused: r.Refused, Files: w.Files()}
		if a := f.Record.State.Attempt(t.Task); a != nil && a.Files.Work != reply.Files.Work && a.Files.Commit == reply.Files.Commit {
			changed, err := w.WorkChangedSince(a.Files.Tree)
			reply.Reassigned.Shown = err == nil && !slices.ContainsFunc(changed, func(file string) bool { return !slices.Contains(r.Taken, file) })
		}
	}
	return nil
}

// survey checks the explorer's files against the repository.
func (f facts) survey(w *workspace.Workspace, files []string) (*roles.Survey, error) {
	survey := &roles.Survey{}
	for _, file := range files {
		path := filepath.FromSlash(file)
		if filepath.IsAbs(path) {
			path, _ = filepath.Rel(f.Epic.Root, path)
		}
		if !filepath.IsLocal(path) || gate.ModTime(filepath.Join(f.Epic.Root, path)) == 0 {
			survey.Missing = append(survey.Missing, file)
		}
	}
	if len(files) > 0 {
		return survey, nil
	}
	// A repository is new while it holds only prose and dot files.
	code, err := f.Epic.Changes("", w.Tree, []string{".*", ".*/**", "**/*.md", "**/*.txt", "LICEN[CS]E*", "README*"})
	survey.New = len(code) == 0
	return survey, err
}

// Handover says what is known of a moment at which a session's work tree changes hands.
type Handover int

// The handovers.
const (
	// CutOff is the discovery that a turn ended some time ago, unreported.
	CutOff Handover = iota
	// Stopped is a turn that has just been stopped.
	Stopped
	// ToAgent is the start of a turn in which the agent is told to do no work.
	ToAgent
)

// HandOver looks at the person's work tree, so that what changes from now on is
// told from what came before. If another process is at work there, or git fails,
// the next look has the benefit of the doubt instead.
func (l *Loop) HandOver(ctx context.Context, how Handover) error {
	if ok, err := l.tryDrive(ctx); !ok || err != nil || !l.Record().State.Open {
		return err
	}
	w, err := l.main()
	switch {
	case err != nil || how != ToAgent && !w.InTurn():
		return nil //nolint:nilerr // The next job meets the same trouble, and pauses the run.
	case how == Stopped:
		err = w.EndTurn()
	default:
		err = w.Look()
	}
	if err == nil && how == ToAgent {
		err = w.BeginTurn(workspace.Anyone)
	}
	if errors.As(err, new(*git.Error)) {
		return nil
	} else if err != nil {
		return err
	}
	return l.Step(ctx, func(s *Step) error {
		s.remember(w)
		return s.Save()
	})
}
