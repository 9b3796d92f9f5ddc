package loop

import (
	"context"
	"slices"
	"strings"

	"epicloop/epicstate"
	"epicloop/roles"
)

// A fresh agent knows only its prompt. A live session keeps what it was told and what
// it has said, until it is compacted or another takes over. Driver.Told has a digest of
// each such text, so that none is paid for twice.

// mostTold bounds Driver.Told. What drops out of it is only told again.
const mostTold = 400

func toldKey(text string) string {
	return epicstate.Digest([]byte(strings.Join(strings.Fields(text), " ")))[:10]
}

func withTold(told, more []string) []string {
	told = slices.Concat(told, only(more, func(key string) bool { return !slices.Contains(told, key) }))
	return told[max(len(told)-mostTold, 0):]
}

// knows reports whether the agent has had a text before this prompt.
func (p *prompt) knows(text string) bool { return slices.Contains(p.known, toldKey(text)) }

// news returns a text unless the agent knows it, and notes that it is being told.
func (p *prompt) news(text string) string {
	if text == "" || p.knows(text) {
		return ""
	}
	p.told = append(p.told, toldKey(text))
	return text
}

// ownWords returns the keys of what an agent has just said, and a later prompt may quote.
func ownWords(state *roles.State, d roles.Decision) []string {
	said := slices.Concat(d.Filed.Decisions, d.Filed.Risks)
	for _, a := range state.Attempts {
		if a.RedStepOwed {
			said = append(said, a.Report)
		}
	}
	return texts(said, toldKey)
}

// PendingPrompt returns a live session's prompt again, as for an agent that has seen
// no other. It takes no lock and changes no state.
func PendingPrompt(epic epicstate.Epic, record *epicstate.Record) (string, error) {
	text, _, err := promptAfresh(epic, record)
	return text, err
}

// Compacted notes that a live session may have forgotten all that it was told. The
// outcome has the pending prompt again, if there is one.
func Compacted(ctx context.Context, epic epicstate.Epic, record *epicstate.Record) (out Outcome, err error) {
	var text string
	var told []string
	if state := &record.State; state.SentTurn() != nil || state.Driver.Conversation != nil && state.Driver.Conversation.Prompted {
		if text, told, err = promptAfresh(epic, record); err != nil {
			return out, err
		}
	}
	if !slices.Equal(told, record.Driver.Told) {
		l := New(epic)
		err = l.Step(ctx, func(s *Step) error {
			s.Record.Driver.Told = told
			return s.Save()
		})
		if err == nil {
			out = l.Take()
		}
	}
	out.Prompt = text
	return out, err
}

func promptAfresh(epic epicstate.Epic, record *epicstate.Record) (text string, told []string, err error) {
	forgetful := *record
	forgetful.Driver.Told = nil
	f := facts{Epic: epic.Follow(record), Record: &forgetful}
	f.tracker, _ = f.Epic.Tracker()
	if record.State.Mode == roles.PlanningMode {
		forgetful.State.Driver.Conversation = &roles.Conversation{} // an objection would stand in for the instructions
		text, err = f.plannerPrompt()
		return text, nil, err
	}
	w, err := f.openMain()
	if err != nil {
		return "", nil, err
	}
	return f.prompt(record.State.SentTurn(), w)
}
