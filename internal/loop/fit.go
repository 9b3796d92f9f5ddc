package loop

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"epicloop/epicstate"
	"epicloop/internal/prose"
	"epicloop/internal/secret"
	"epicloop/roles"
	"epicloop/templates"
)

// The bounds of a prompt.
const (
	// hookBytes is for a live session, since both hosts cut a hook's text near 10,000 bytes.
	hookBytes = 9000
	// freshBytes is for an agent that is started with its prompt. To fetch what was
	// trimmed it needs another request, which costs more than sending it at once.
	freshBytes = 32_000
)

// A prompt is what a template is filled in with, before it is trimmed to fit.
type prompt struct {
	templates.Prompt
	epic      epicstate.Epic
	templates templates.Set
	name      string // starts the names of files that hold what does not fit
	most      int    // bytes
	parts     []part
	docFiles  []string
	// known has the keys of what the agent has had before, and told those of what this prompt adds.
	known, told []string
}

// A part is a text that may be trimmed.
type part struct {
	text    *string
	whole   string
	rest    string // the command or file that has all of it; if empty, a file is made
	keepEnd bool
}

// flex lets a text lose its end. It is redacted first, for half a secret would
// no longer be recognised.
func (p *prompt) flex(text *string, rest string) {
	if *text != "" {
		*text = secret.Redact(strings.ToValidUTF8(*text, "\ufffd"))
		p.parts = append(p.parts, part{text: text, whole: *text, rest: rest})
	}
}

// flexEnd lets a text lose its start.
func (p *prompt) flexEnd(text *string, rest string) {
	if p.flex(text, rest); *text != "" {
		p.parts[len(p.parts)-1].keepEnd = true
	}
}

// render fills a role's template in, within its bound. Evidence is trimmed
// first, then a brief goes to a file, and as a last resort the whole prompt does.
func (p *prompt) render(role roles.Role) (string, error) {
	t, err := p.templates.Load(string(role))
	if err != nil {
		return "", err
	}
	p.parts = slices.DeleteFunc(p.parts, func(x part) bool { return *x.text == "" })
	whole, err := t.Render(&p.Prompt)
	if err != nil || len(whole) <= p.most {
		return whole, err
	}
	flexible := 0
	for _, part := range p.parts {
		flexible += len(part.whole)
	}
	const least = 200 // for each part, with the line that says where the rest is
	room := p.most - (len(whole) - flexible)
	// Room is an estimate, since a fence drops line ends and grows with its text.
	for len(p.parts) > 0 && room >= least*len(p.parts) {
		if err := p.share(room); err != nil {
			return "", err
		}
		text, err := t.Render(&p.Prompt)
		if err != nil || len(text) <= p.most {
			return text, err
		}
		room -= max(len(text)-p.most, 50)
	}
	if role == roles.Engineer && p.Brief != "" {
		if p.BriefFile, err = p.spill("brief", p.Brief); err != nil {
			return "", err
		}
		p.Brief = ""
		for _, part := range p.parts {
			*part.text = part.whole
		}
		return p.render(role)
	}
	file, err := p.spill(string(role)+"-whole", whole)
	text := fmt.Sprintf("You are the %s. Your instructions are in %s. Read all of that file and follow it.", role, file)
	if at := strings.LastIndex(whole, "```epicloop\n"); at >= 0 && role != roles.Engineer && len(whole)-at < 1000 {
		text += "\n\n" + whole[at:]
	}
	return text, err
}

// share divides room among the parts: a short one keeps all it has, and the long
// ones get equal shares of the rest.
func (p *prompt) share(room int) error {
	slices.SortStableFunc(p.parts, func(a, b part) int { return cmp.Compare(len(a.whole), len(b.whole)) })
	for i, part := range p.parts {
		share := room / (len(p.parts) - i)
		if *part.text = part.whole; len(part.whole) > share {
			rest := part.rest
			if rest == "" {
				var err error
				if rest, err = p.spill(fmt.Sprintf("part-%d", i), part.whole); err != nil {
					return err
				}
			}
			mark := trimMark(rest)
			if keep := max(share-len(mark)-1, 0); part.keepEnd {
				*part.text = mark + "\n" + prose.ClipStart(part.whole, keep)
			} else {
				*part.text = prose.ClipLines(part.whole, keep) + "\n" + mark
			}
		}
		room -= len(*part.text)
	}
	return nil
}

func trimMark(rest string) string { return "[trimmed; all of it: " + rest + "]" }

// spill writes a text to a file, and returns a path that works from any folder.
func (p *prompt) spill(name, text string) (string, error) {
	path, err := p.epic.Runtime("prompts", p.name+"-"+name+".md")
	if err != nil {
		return "", err
	}
	return path, os.WriteFile(path, []byte(text), 0o644)
}
