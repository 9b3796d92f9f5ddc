package hook

import (
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/pflag"

	"epicloop/epicstate"
	"epicloop/roles"
)

// A typedStart is the prompt "epicloop start SLUG", which binds its session.
type typedStart struct {
	slug    string
	request epicstate.Request
}

// parseStart matches the whole prompt, so that a sentence about the command
// binds nothing.
func parseStart(prompt string) (typedStart, bool) {
	var start typedStart
	prompt = strings.TrimSpace(prompt)
	if !strings.HasPrefix(prompt, "epicloop start ") || strings.Contains(prompt, "\n") {
		return start, false
	}
	flags := pflag.NewFlagSet("start", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	mode := flags.String("mode", string(roles.ImplementationMode), "")
	flags.BoolVar(&start.request.Takeover, "takeover", false, "")
	flags.BoolVar(&start.request.Options.AllowRed, "allow-red", false, "")
	if flags.Parse(strings.Fields(prompt)[2:]) != nil || flags.NArg() != 1 {
		return start, false
	}
	start.slug, start.request.Options.Mode = flags.Arg(0), roles.Mode(*mode)
	return start, epicstate.CheckSlug(start.slug) == nil && slices.Contains(roles.Modes(), start.request.Options.Mode)
}

// A typedAct is a steering command that was typed as a prompt.
type typedAct struct {
	roles.Event
	// word is true for a bare word, which is a command only when it fits.
	word bool
}

// fits reports whether the act is a command here and now. A bare "stop" is one
// only while the loop runs, and "continue" only when there is a run to take up
// or a pause to call off.
func (a typedAct) fits(state *roles.State, midTurn bool) bool {
	switch {
	case !a.word:
		return true
	case a.Kind == roles.PauseAct:
		return state.Live()
	}
	return state.Open && state.Mode != roles.PlanningMode && (!midTurn || !state.Live() || state.Pause != "")
}

// parseAct matches the whole prompt against the steering commands for an epic.
// Free text is taken as typed, with no shell's rules.
func parseAct(prompt, slug string) (act typedAct, ok bool) {
	switch strings.ToLower(strings.TrimRight(strings.TrimSpace(prompt), ".!")) {
	case "stop", "pause", "halt":
		return typedAct{roles.Event{Kind: roles.PauseAct}, true}, true
	case "continue":
		return typedAct{roles.Event{Kind: roles.ResumeAct}, true}, true
	}
	rest := strings.TrimSpace(prompt)
	// next takes a word, passing over a --slug that names this epic.
	next := func() (word string) {
		end := strings.IndexFunc(rest+" ", unicode.IsSpace)
		word, rest = rest[:end], strings.TrimSpace(rest[end:])
		for _, flag := range []string{"--slug " + slug, "--slug=" + slug} {
			if after, found := strings.CutPrefix(rest+" ", flag+" "); found {
				rest = strings.TrimSpace(after)
			}
		}
		return word
	}
	if next() != "epicloop" {
		return act, false
	}
	act.Kind = roles.Kind(next())
	if strings.HasPrefix(rest, "--slug") {
		return act, false
	}
	switch act.Kind {
	case roles.AnswerAct:
		act.Task = next()
		fallthrough
	case roles.NoteAct:
		act.Text = strings.TrimSpace(strings.TrimSuffix(strings.TrimSuffix(rest, " --slug "+slug), " --slug="+slug))
		if inner, quoted := strings.CutPrefix(act.Text, `"`); quoted && strings.Index(inner, `"`) == len(inner)-1 && inner != "" {
			act.Text = inner[:len(inner)-1]
		}
		return act, act.Text != ""
	case roles.RetryAct, roles.SkipAct:
		act.Task = next()
		return act, act.Task != "" && rest == ""
	case roles.PauseAct:
		act.Now = rest == "--now" || rest == "--now --slug "+slug
		return act, act.Now || rest == ""
	case roles.ApproveAct:
		act.Options.Unsandboxed = rest == "--unsandboxed" || rest == "--unsandboxed --slug "+slug
		return act, act.Options.Unsandboxed || rest == ""
	case roles.ResumeAct, roles.UnbindAct:
		return act, rest == ""
	}
	return act, false
}
