package hook

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"epicloop/internal/host"
	"epicloop/roles"
)

// A hookEntry is one handler in a host's settings.
type hookEntry struct {
	event string
	Type  string `json:"type"`
	invocation
	Timeout     float64 `json:"timeout,omitempty"` // seconds
	AsyncRewake bool    `json:"asyncRewake,omitempty"`
}

func (e hookEntry) equal(other hookEntry) bool { return reflect.DeepEqual(e, other) }

// wantedEntries returns what is installed for a host. Codex asks for trust again
// when any of it changes, so nothing here depends on an epic or a version.
func wantedEntries(name roles.Host, command invocation) (entries []hookEntry) {
	for _, event := range host.Named(name).Hooks.Events {
		entries = append(entries, hookEntry{event: event.Name, Type: "command", invocation: command, Timeout: event.Timeout.Seconds(), AsyncRewake: event.Rewake})
	}
	return entries
}

// A settingsFile is a host's JSON settings, edited so that every byte which is
// not epicloop's stays. Both hosts nest handlers the same way:
//
//	{"hooks": {"Stop": [{"hooks": [handler]}]}}
type settingsFile struct {
	mark string // a byte-order mark, if it had one
	top  hujson.Value
	// The layout that additions copy. Both are empty in a file of one line.
	newline, indent string
	// wasEmpty holds the text of each container that was there, but empty,
	// before the first install. The keys are "", "hooks" and the events' names.
	wasEmpty map[string]string
}

// readSettings parses a file, which need not exist.
func readSettings(path string) (*settingsFile, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	f := &settingsFile{newline: "\n", indent: "  ", wasEmpty: map[string]string{}}
	text := bytes.TrimPrefix(data, []byte("\ufeff"))
	f.mark = string(data[:len(data)-len(text)])
	blank := len(bytes.TrimSpace(text)) == 0
	if blank {
		text = []byte("{}\n")
	}
	if err := checkShape(text); err != nil {
		return nil, fmt.Errorf("%s%w\nhint: fix the file, which its host cannot use either; it was left as it is", path, err)
	}
	if f.top, err = hujson.Parse(text); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	top, isObject := f.top.Value.(*hujson.Object)
	switch {
	case !isObject:
		return nil, fmt.Errorf("%s: holds null\nhint: write {} there, or delete the file", path)
	case len(top.Members) > 0:
		lead := string(top.Members[0].Name.BeforeExtra)
		if i := strings.LastIndexByte(lead, '\n'); i >= 0 {
			f.indent = lead[i+1:]
		} else {
			f.newline, f.indent = "", ""
		}
	case data != nil:
		f.wasEmpty[""] = string(data)
	}
	if f.newline != "" && bytes.Contains(text, []byte("\r\n")) {
		f.newline = "\r\n"
	}
	return f, nil
}

// checkShape refuses what the hosts refuse, comments included. Its error
// follows a file's name.
func checkShape(text []byte) error {
	var shape struct {
		Hooks map[string][]struct {
			Hooks []struct{} `json:"hooks"`
		} `json:"hooks"`
		// Claude Code drops a whole file over one of these.
		Permissions struct{ Allow, Deny, Ask []string } `json:"permissions"`
	}
	line := func(offset int64) int { return 1 + bytes.Count(text[:offset], []byte("\n")) }
	err := json.Unmarshal(text, &shape)
	if broken, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf(":%d: not valid JSON: %w", line(broken.Offset), err)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf(":%d: a JSON %s does not belong here", line(wrong.Offset), wrong.Value)
	}
	return err
}

// member returns the value under name, the last one as the hosts read it, or nil.
func member(v *hujson.Value, name string) *hujson.Value {
	members := membersOf(v)
	for i := len(members) - 1; i >= 0; i-- {
		if nameOf(members[i]) == name {
			return &members[i].Value
		}
	}
	return nil
}

func nameOf(m hujson.ObjectMember) string { return m.Name.Value.(hujson.Literal).String() }

func membersOf(v *hujson.Value) []hujson.ObjectMember {
	if v != nil {
		if object, ok := v.Value.(*hujson.Object); ok {
			return object.Members
		}
	}
	return nil
}

func elementsOf(v *hujson.Value) []hujson.Value {
	if v != nil {
		if array, ok := v.Value.(*hujson.Array); ok {
			return array.Elements
		}
	}
	return nil
}

func entryOf(event string, handler hujson.Value) hookEntry {
	entry := hookEntry{event: event}
	_ = json.Unmarshal(handler.Pack(), &entry) // another's handler may have any fields
	return entry
}

// entries returns every handler in the file.
func (f *settingsFile) entries() (all []hookEntry) {
	for _, event := range membersOf(member(&f.top, "hooks")) {
		for _, group := range elementsOf(&event.Value) {
			for _, handler := range elementsOf(member(&group, "hooks")) {
				all = append(all, entryOf(nameOf(event), handler))
			}
		}
	}
	return all
}

// set makes want the only handlers that ours matches. A new one goes last and
// an old one is replaced where it stands, since Codex trusts by position.
func (f *settingsFile) set(want []hookEntry, ours func(command string) bool) {
	want = slices.Clone(want)
	changed := f.filter(func(entry hookEntry, handler *hujson.Value) bool {
		if !ours(entry.String()) {
			return true
		}
		i := slices.IndexFunc(want, func(w hookEntry) bool { return w.event == entry.event })
		if i < 0 {
			return false
		}
		if !entry.equal(want[i]) {
			handler.Value = renderSetting(f, want[i], 5)
		}
		want = slices.Delete(want, i, i+1)
		return true
	})
	for _, entry := range want {
		hooks := f.container(&f.top, "hooks", 1, &hujson.Object{})
		groups := f.container(hooks, entry.event, 2, &hujson.Array{}).Value.(*hujson.Array)
		if len(groups.Elements) == 0 {
			groups.AfterExtra = f.lead(2)
		}
		group := renderSetting(f, map[string][]hookEntry{"hooks": {entry}}, 3)
		groups.Elements = append(groups.Elements, hujson.Value{BeforeExtra: f.lead(3), Value: group})
	}
	if hooks := member(&f.top, "hooks"); changed && len(membersOf(hooks)) == 0 {
		f.retire(&f.top, "hooks")
	}
}

// filter drops the handlers that keep refuses, with the groups and events that
// this empties, and reports whether it dropped an event.
func (f *settingsFile) filter(keep func(hookEntry, *hujson.Value) bool) (dropped bool) {
	hooks := member(&f.top, "hooks")
	for _, event := range slices.Clone(membersOf(hooks)) {
		emptied := keepElements(&event.Value, func(group *hujson.Value) bool {
			return !keepElements(member(group, "hooks"), func(handler *hujson.Value) bool {
				return keep(entryOf(nameOf(event), *handler), handler)
			})
		})
		if emptied {
			f.retire(hooks, nameOf(event))
			dropped = true
		}
	}
	return dropped
}

// keepElements filters an array, and reports whether that emptied it.
func keepElements(v *hujson.Value, keep func(*hujson.Value) bool) bool {
	all := elementsOf(v)
	if len(all) == 0 {
		return false
	}
	var kept []hujson.Value
	for _, element := range all {
		if keep(&element) {
			kept = append(kept, element)
		}
	}
	if len(kept) > 0 {
		kept[len(kept)-1].AfterExtra = nil // or it would be given a comma
	}
	v.Value.(*hujson.Array).Elements = kept
	return len(kept) == 0
}

// container returns the member of parent that additions go into, making it
// from fresh if it is missing or empty.
func (f *settingsFile) container(parent *hujson.Value, name string, depth int, fresh hujson.ValueTrimmed) *hujson.Value {
	if v := member(parent, name); v != nil {
		if len(membersOf(v))+len(elementsOf(v)) == 0 {
			f.wasEmpty[name], v.Value = hujson.Value{Value: v.Value}.String(), fresh
		}
		return v
	}
	object := parent.Value.(*hujson.Object)
	if len(object.Members) == 0 {
		object.AfterExtra = f.lead(depth - 1)
	}
	added := hujson.ObjectMember{Name: hujson.Value{BeforeExtra: f.lead(depth), Value: hujson.String(name)}, Value: hujson.Value{Value: fresh}}
	if f.newline != "" {
		added.Value.BeforeExtra = hujson.Extra(" ")
	}
	object.Members = append(object.Members, added)
	return member(parent, name)
}

// retire undoes container for a member that is empty again.
func (f *settingsFile) retire(parent *hujson.Value, name string) {
	v := member(parent, name)
	if before, err := hujson.Parse([]byte(f.wasEmpty[name])); err == nil {
		v.Value = before.Value
		return
	}
	object := parent.Value.(*hujson.Object)
	for i := range object.Members {
		if &object.Members[i].Value == v {
			object.Members = slices.Delete(object.Members, i, i+1)
			break
		}
	}
	if n := len(object.Members); n > 0 {
		object.Members[n-1].Value.AfterExtra = nil // or it would be given a comma
	}
}

func (f *settingsFile) lead(depth int) hujson.Extra {
	return hujson.Extra(f.newline + strings.Repeat(f.indent, depth))
}

// renderSetting writes value in the file's layout, to stand at depth.
func renderSetting[T any](f *settingsFile, value T, depth int) hujson.ValueTrimmed {
	var text strings.Builder
	enc := json.NewEncoder(&text)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", f.indent)
	_ = enc.Encode(value) // strings and numbers always encode, and parse again
	parsed, _ := hujson.Parse([]byte(strings.ReplaceAll(text.String(), "\n", string(f.lead(depth)))))
	return parsed.Value
}

// content returns the file's bytes, or nil if nothing is left of a file that
// epicloop made.
func (f *settingsFile) content() []byte {
	if len(membersOf(&f.top)) > 0 {
		return append([]byte(f.mark), f.top.Pack()...)
	}
	if before, existed := f.wasEmpty[""]; existed {
		return append([]byte{}, before...)
	}
	return nil
}
