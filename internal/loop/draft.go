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

// promptBytes bounds a prompt, since both hosts cut near 10,000 bytes.
const promptBytes = 9000

// A draft is a prompt before it is trimmed to fit.
type draft struct {
	templates.Prompt
	epic      epicstate.Epic
	templates templates.Set
	name      string // starts the names of files that hold what does not fit
	parts     []part
	docFiles  []string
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
func (d *draft) flex(text *string, rest string) {
	if *text != "" {
		*text = secret.Redact(strings.ToValidUTF8(*text, "\ufffd"))
		d.parts = append(d.parts, part{text: text, whole: *text, rest: rest})
	}
}

// flexEnd lets a text lose its start.
func (d *draft) flexEnd(text *string, rest string) {
	if d.flex(text, rest); *text != "" {
		d.parts[len(d.parts)-1].keepEnd = true
	}
}

// render fills a role's template in, within promptBytes. Evidence is trimmed
// first, then a brief goes to a file, and as a last resort the whole prompt does.
func (d *draft) render(role roles.Role) (string, error) {
	t, err := d.templates.Load(string(role))
	if err != nil {
		return "", err
	}
	d.parts = slices.DeleteFunc(d.parts, func(p part) bool { return *p.text == "" })
	whole, err := t.Render(&d.Prompt)
	if err != nil || len(whole) <= promptBytes {
		return whole, err
	}
	flexible := 0
	for _, p := range d.parts {
		flexible += len(p.whole)
	}
	const least = 200 // for each part, with the line that says where the rest is
	room := promptBytes - (len(whole) - flexible)
	// Room is an estimate, since a fence drops line ends and grows with its text.
	for len(d.parts) > 0 && room >= least*len(d.parts) {
		if err := d.share(room); err != nil {
			return "", err
		}
		prompt, err := t.Render(&d.Prompt)
		if err != nil || len(prompt) <= promptBytes {
			return prompt, err
		}
		room -= max(len(prompt)-promptBytes, 50)
	}
	if role == roles.Engineer && d.Brief != "" {
		if d.BriefFile, err = d.spill("brief", d.Brief); err != nil {
			return "", err
		}
		d.Brief = ""
		for _, p := range d.parts {
			*p.text = p.whole
		}
		return d.render(role)
	}
	file, err := d.spill(string(role)+"-whole", whole)
	prompt := fmt.Sprintf("You are the %s. Your instructions are in %s. Read all of that file and follow it.", role, file)
	if at := strings.LastIndex(whole, "```epicloop\n"); at >= 0 && role != roles.Engineer && len(whole)-at < 1000 {
		prompt += "\n\n" + whole[at:]
	}
	return prompt, err
}

// share divides room among the parts: a short one keeps all it has, and the long
// ones get equal shares of the rest.
func (d *draft) share(room int) error {
	slices.SortStableFunc(d.parts, func(a, b part) int { return cmp.Compare(len(a.whole), len(b.whole)) })
	for i, p := range d.parts {
		share := room / (len(d.parts) - i)
		if *p.text = p.whole; len(p.whole) > share {
			rest := p.rest
			if rest == "" {
				var err error
				if rest, err = d.spill(fmt.Sprintf("part-%d", i), p.whole); err != nil {
					return err
				}
			}
			mark := "[trimmed; all of it: " + rest + "]"
			if keep := max(share-len(mark)-1, 0); p.keepEnd {
				*p.text = mark + "\n" + prose.ClipStart(p.whole, keep)
			} else {
				*p.text = prose.ClipEnd(p.whole, keep) + "\n" + mark
			}
		}
		room -= len(*p.text)
	}
	return nil
}

// spill writes a text to a file, and returns a path that works from any folder.
func (d *draft) spill(name, text string) (string, error) {
	path, err := d.epic.Runtime("prompts", d.name+"-"+name+".md")
	if err != nil {
		return "", err
	}
	return path, os.WriteFile(path, []byte(text), 0o644)
}
