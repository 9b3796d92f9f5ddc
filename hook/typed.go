package hook

import (
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/spf13/pflag"

	"epicloop/epicstate"
	"epicloop/internal/host"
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
	prompt = host.Typed(prompt)
	if !strings.HasPrefix(prompt, "epicloop start ") || strings.Contains(prompt, "\n") {
		return start, false
	}
	flags := pflag.NewFlagSet("start", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	mode := flags.String("mode", string(roles.ImplementationMode), "")
	flags.BoolVar(&start.request.Takeover, "takeover", false, "")
	flags.BoolVar(&start.request.Options.AllowRed, "allow-red", false, "")
	named := flags.StringArray("slug", nil, "")
	err := flags.Parse(strings.Fields(prompt)[2:])
	slugs := append(flags.Args(), *named...)
	if err != nil || len(slugs) != 1 {
		return start, false
	}
	start.slug, start.request.Options.Mode = slugs[0], roles.Mode(*mode)
	return start, epicstate.CheckSlug(start.slug) == nil && slices.Contains(roles.Modes(), start.request.Options.Mode)
}

// A typedAct is a steering command that was typed as a prompt.
type typedAct struct {
	roles.Act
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
	return state.Open && state.Mode != roles.PlanningMode && (!midTurn || !state.Live() || state.Pausing())
}

// parseAct matches the whole prompt against the steering commands for an epic.
// Free text is taken as typed, with no shell's rules.
func parseAct(prompt, slug string) (act typedAct, ok bool) {
	prompt = host.Typed(prompt)
	switch strings.ToLower(strings.TrimRight(prompt, ".!")) {
	case "stop", "pause", "halt":
		return typedAct{roles.Act{Kind: roles.PauseAct}, true}, true
	case "continue":
		return typedAct{roles.Act{Kind: roles.ResumeAct}, true}, true
	}
	program, rest := cutWord(prompt)
	if program != "epicloop" {
		return act, false
	}
	name, rest := cutWord(rest)
	act.Kind = roles.ActKind(name)
	rest, ours := cutSlug(rest, slug)
	if ours && slices.Contains([]roles.ActKind{roles.AnswerAct, roles.ReopenAct, roles.RetryAct, roles.SkipAct}, act.Kind) {
		act.Task, rest = cutWord(rest)
		rest, ours = cutSlug(rest, slug)
	}
	switch act.Kind {
	case roles.AnswerAct, roles.ReopenAct, roles.NoteAct:
		act.Text = unquote(rest)
		ok = act.Text != ""
	case roles.RetryAct, roles.SkipAct:
		ok = act.Task != "" && rest == ""
	case roles.PauseAct:
		act.Now = rest == "--now"
		ok = act.Now || rest == ""
	case roles.ApproveAct:
		act.Options.Unsandboxed = rest == "--unsandboxed"
		ok = act.Options.Unsandboxed || rest == ""
	case roles.ResumeAct, roles.UnbindAct:
		ok = rest == ""
	}
	return act, ok && ours
}

// asksStatus reports whether the whole prompt is "epicloop status" for an epic.
func asksStatus(prompt, slug string) bool {
	program, rest := cutWord(host.Typed(prompt))
	name, rest := cutWord(rest)
	rest, ours := cutSlug(rest, slug)
	return program == "epicloop" && name == "status" && rest == "" && ours
}

func cutWord(text string) (word, rest string) {
	text = strings.TrimSpace(text)
	end := strings.IndexFunc(text+" ", unicode.IsSpace)
	return text[:end], strings.TrimSpace(text[end:])
}

// cutSlug takes a --slug flag off either end of text, and reports whether the
// command is still one for this epic.
func cutSlug(text, slug string) (rest string, ours bool) {
	found := slugFlag().FindStringIndex(text)
	if found == nil {
		return text, true
	}
	flag := text[found[0]:found[1]]
	named := flag[strings.LastIndexAny(flag, "= ")+1:]
	return strings.TrimSpace(text[:found[0]] + text[found[1]:]), named == slug
}

var slugFlag = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^--slug[= ]\S+|\s--slug[= ]\S+$`) })

// unquote drops one pair of quotes that encloses the whole text.
func unquote(text string) string {
	for _, quote := range []string{`"`, "'"} {
		if parts := strings.Split(text, quote); len(parts) == 3 && parts[0]+parts[2] == "" {
			return parts[1]
		}
	}
	return text
}
