package loop

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"unicode"

	"epicloop/epicstate"
	"epicloop/epicstate/books"
	"epicloop/internal/gate"
	"epicloop/internal/prose"
	"epicloop/internal/secret"
	"epicloop/roles"
)

// fillPlan adds what was planned, as far as it bears on some tasks and is news to the
// agent. With no tasks it is for the epic as a whole.
func (f facts) fillPlan(p *prompt, tasks ...*roles.Entry) {
	var goal string
	for _, name := range []string{epicstate.FramingFile, epicstate.SpecFile} {
		src, _ := f.Epic.Read(name)
		framing := books.ReadFraming(src)
		goal = cmp.Or(goal, framing.Goal)
		p.Constraints = cmp.Or(p.Constraints, excerpt(framing.Constraints, 1500, path.Join(p.Folder, name)))
		p.NonScope = cmp.Or(p.NonScope, excerpt(framing.NonScope, 800, path.Join(p.Folder, name)))
	}
	p.Goal = p.news(prose.ClipEnd(secret.Redact(goal), 600)) // whole, for half a secret would not be recognised
	if gate.ModTime(f.Epic.Path(epicstate.SpecFile)) != 0 {
		p.SpecFile = p.news(path.Join(p.Folder, epicstate.SpecFile))
	}
	// The explorer saw the repository before any work, so its hints last until a task is done.
	if state := &f.Record.State; !slices.ContainsFunc(state.Tasks, func(e roles.Entry) bool { return isDone(&e) }) {
		p.Hints = p.news(strings.Join(state.Spec.Notes, "\n"))
	}
	p.Constraints, p.NonScope = p.news(p.Constraints), p.news(p.NonScope)
	p.flex(&p.Hints, "")
	p.flex(&p.Constraints, "")
	p.flex(&p.NonScope, "")
	f.fillFromBook(p, &p.Decisions, epicstate.DecisionsFile, books.Decisions, 1500, tasks)
	f.fillFromBook(p, &p.Risks, epicstate.RisksFile, books.Risks, 700, tasks)
}

// excerpt returns the start of a text, and names the file that has the rest.
func excerpt(text string, most int, file string) string {
	if text = secret.Redact(text); len(text) > most {
		return prose.ClipWords(text, most) + "\n" + trimMark(file)
	}
	return text
}

// fillFromBook shows those lines of the decision log or the risk register that bear
// most on some tasks, up to about a number of bytes.
func (f facts) fillFromBook(p *prompt, field *string, name string, read func([]byte) []string, room int, tasks []*roles.Entry) {
	src, _ := f.Epic.Read(name)
	lines, file := read(src), path.Join(p.Folder, name)
	slices.Reverse(lines) // among equals, the latest are kept
	ranks := f.rankLines(lines, tasks)
	lines = only(lines, func(line string) bool { return ranks[line] != forOthers })
	slices.SortStableFunc(lines, func(a, b string) int { return cmp.Compare(ranks[a], ranks[b]) })
	var shown []string
	for _, line := range lines {
		if room <= 0 {
			shown = append(shown, p.news(trimMark(file)))
			break
		}
		said := line[:max(strings.LastIndex(line, " ("), 0)] // the log adds the task and the day
		line = excerpt(line, 500, file)
		if room -= len(line); !p.knows(said) {
			shown = append(shown, p.news(line))
		}
	}
	*field = strings.Join(only(shown, func(line string) bool { return line != "" }), "\n")
	p.flex(field, file)
}

// How closely a decision or a risk bears on the tasks of a turn, closest first.
const (
	namesThem = iota
	namesNoTask
	namesADependency
	namesAnother
	forOthers // it begins with the id of another task that is still to be done
)

func (f facts) rankLines(lines []string, tasks []*roles.Entry) map[string]int {
	if len(lines) == 0 || len(tasks) == 0 {
		return nil
	}
	state := &f.Record.State
	byID, ranks := map[string]int{}, map[string]int{}
	for i := range state.Tasks {
		byID[state.Tasks[i].ID] = namesAnother
	}
	for _, e := range tasks {
		for _, id := range e.Depends {
			byID[id] = min(byID[id], namesADependency)
		}
		byID[e.ID] = namesThem
	}
	for _, line := range lines {
		var named []int
		for _, word := range strings.FieldsFunc(line, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("(),:;'", r) }) {
			if rank, ok := byID[strings.TrimSuffix(word, ".")]; ok {
				named = append(named, rank)
			}
		}
		if ranks[line] = namesNoTask; len(named) > 0 {
			ranks[line] = slices.Min(named)
		}
		if e := state.Addressee(line); e != nil && ranks[line] == namesAnother && !isDone(e) {
			ranks[line] = forOthers
		}
	}
	return ranks
}
