package tracker

import (
	"cmp"
	"fmt"
	"strings"

	"epicloop/epicstate/internal/markdown"
	"epicloop/roles"
)

// A section runs from a heading to the next one that starts or ends a phase.
type section struct {
	title string
	phase *phase // nil outside any phase
	last  *place // its last task, if any
	end   int    // past its last block
}

// A phase keeps the counts from which its "Phase status:" word follows.
type phase struct {
	roles.Phase
	level                    uint8
	status                   *markdown.Edit
	tasks, finished, started int
}

func (ph *phase) count(s roles.Status, n int) {
	if ph == nil {
		return
	}
	ph.tasks += n
	if s == roles.Done || s == roles.Deferred {
		ph.finished += n
	}
	if s == roles.Done || s == roles.Failed || s.Begun() {
		ph.started += n
	}
}

// refresh rewrites the phase's status word, if it has one.
func (ph *phase) refresh() {
	if ph == nil || ph.status == nil {
		return
	}
	word := roles.Todo
	if ph.finished == ph.tasks {
		word = roles.Done
	} else if ph.started > 0 {
		word = roles.Doing
	}
	if !strings.EqualFold(ph.status.Text, string(word)) {
		ph.status.Text = string(word)
	}
}

// An outline is what the headings have said so far.
type outline struct {
	milestone, milestoneTitle string
	milestones                int
	phases                    []*phase
	named                     map[string]*phase // by the id in a heading's comment
}

// A heading may end in a comment that gives its phase an id other than phase-<n>.
const idOpen, idClose = "<!-- id: ", " -->"

func (p *reader) readHeading(b *markdown.Block) {
	title := b.Title(p.src)
	current := p.sections[len(p.sections)-1].phase
	next := &section{title: title}
	id := ""
	if i := strings.LastIndex(title, idOpen); i >= 0 {
		if name, ok := strings.CutSuffix(title[i+len(idOpen):], idClose); ok && ValidID(name) {
			id, title = name, strings.TrimSpace(title[:i])
		}
	}
	number, phaseTitle, isPhase := cutNumbered(title, "phase")
	milestone, milestoneTitle, isMilestone := cutNumbered(title, "milestone")
	switch {
	case b.Level > 3, b.Level == 3 && !isPhase && current != nil && current.level < 3:
		return // a part of the phase above it
	case b.Level == 3 || isPhase && b.Level == 2:
		if next.phase = p.named[id]; next.phase != nil {
			break
		}
		if isPhase && id == "" {
			title = phaseTitle
			if number != "" {
				number = "phase-" + strings.ToLower(number)
			}
		} else if number = ""; isPhase && strings.HasPrefix(title, "Phase:") {
			title = phaseTitle
		}
		next.phase = &phase{level: b.Level, Phase: roles.Phase{
			ID: cmp.Or(id, number), Title: title, Milestone: p.milestone, MilestoneTitle: p.milestoneTitle,
		}}
		p.phases = append(p.phases, next.phase)
		if id != "" {
			if p.named == nil {
				p.named = map[string]*phase{}
			}
			p.named[id] = next.phase
		}
	case isMilestone:
		p.milestones++
		p.milestone, p.milestoneTitle = cmp.Or(milestone, fmt.Sprint("M", p.milestones)), milestoneTitle
	default:
		p.milestone, p.milestoneTitle = "", ""
		if len(p.sections) == 1 && len(p.tasks) == 0 && !strings.EqualFold(title, "Tracker") {
			p.Plan.Title = title
		}
	}
	p.sections = append(p.sections, next)
}

// cutNumbered splits a heading such as "Phase 2: Title" that starts with word.
func cutNumbered(heading, word string) (number, title string, ok bool) {
	if bare := strings.TrimPrefix(heading, "**"); bare != heading {
		heading = strings.Replace(bare, "**", "", 1)
	}
	if len(heading) <= len(word) || !strings.EqualFold(heading[:len(word)], word) || !strings.ContainsAny(heading[len(word):][:1], " :") {
		return "", "", false
	}
	rest := strings.TrimSpace(heading[len(word):])
	number = idPrefix(rest)
	rest = strings.TrimSpace(rest[len(number):])
	number = strings.TrimRight(number, ".-")
	ok = (number == "" || ValidID(number)) && (startsApart(rest) || strings.ContainsAny(number, "0123456789"))
	return number, strings.TrimSpace(cutSeparator(rest)), ok
}

// namePhases makes the phases' ids unique. Numbered headings choose first; the
// others are numbered by position.
func (p *reader) namePhases() {
	uses := map[string]int{}
	claim := func(id string) string {
		for key, base := strings.ToLower(id), id; ; {
			if uses[key]++; uses[key] > 1 {
				id = fmt.Sprintf("%s-%d", base, uses[key])
				if uses[strings.ToLower(id)]++; uses[strings.ToLower(id)] > 1 {
					continue
				}
			}
			return id
		}
	}
	for _, ph := range p.phases {
		if ph.ID != "" {
			ph.ID = claim(ph.ID)
		}
	}
	for i, ph := range p.phases {
		if ph.ID == "" {
			ph.ID = claim(fmt.Sprint("phase-", i+1))
		}
		p.Plan.Phases = append(p.Plan.Phases, ph.Phase)
	}
	for i := range p.tasks {
		if ph := p.tasks[i].phase; ph != nil {
			p.Plan.Tasks[i].Phase = ph.ID
		}
	}
}
