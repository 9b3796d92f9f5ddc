package tracker

import (
	"cmp"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"

	"epicloop/epicstate/internal/markdown"
	"epicloop/internal/host"
	"epicloop/roles"
)

const quoteHint = `put a value in quotes if it holds ": " or " #", or starts with punctuation`

// A setting ties a key to the place of its value: a pointer, or a []setting.
type setting struct {
	key   string
	value any
}

// The places whose values need more than a type.
type (
	globs   struct{ of *[]string }
	percent struct{ *float64 }
	agents  struct{ of *map[roles.Role]roles.Agent }
	oneOf   struct {
		word    *string
		choices []string
	}
)

// settingKeys is the one list of settings, for reading and for writing.
func settingKeys(s *roles.Settings) []setting {
	l, c := &s.Limits, &s.Coverage
	return []setting{
		{"verify", &s.Verify}, {"until", &s.Until}, {"setup", &s.Setup}, {"reports", globs{&s.Reports}}, {"stop", &s.Stop},
		{"on-failure", oneOf{&s.OnFailure, []string{roles.ContinueOnFailure, roles.StopOnFailure}}},
		{"limits", []setting{
			{"attempts", &l.Attempts}, {"hours", &l.Hours}, {"check-minutes", &l.CheckMinutes}, {"idle-minutes", &l.IdleMinutes},
			{"turns", &l.Turns}, {"tokens", &l.Tokens}, {"usd", &l.USD},
			{"task-turns", &l.TaskTurns}, {"task-minutes", &l.TaskMinutes}, {"task-usd", &l.TaskUSD},
		}},
		{"tdd", &s.TDD},
		{"coverage", []setting{{"file", &c.File}, {"lines", percent{&c.Lines}}, {"branches", percent{&c.Branches}}}},
		{"known-failures", oneOf{&s.KnownFailures, []string{roles.WaitOnKnownFailures, roles.AllowKnownFailures}}},
		{"second-opinion", oneOf{&s.SecondOpinion, []string{roles.OpinionOfAgent, roles.OpinionOfPerson}}},
		{"review", &s.Review}, {"issue", &s.Issue}, {"roles", agents{&s.Roles}},
	}
}

// each calls use with the keys of all the roles, then stores the agents that are set.
func (a agents) each(use func([]setting)) {
	names, hosts := roles.All(), strings.Fields(host.Listed(" "))
	list, keys := make([]roles.Agent, len(names)), make([]setting, len(names))
	for i, name := range names {
		list[i] = (*a.of)[name]
		keys[i] = setting{string(name), []setting{
			{"host", oneOf{(*string)(&list[i].Host), hosts}},
			{"model", &list[i].Model}, {"fallback", &list[i].Fallback},
			{"effort", oneOf{&list[i].Effort, roles.Efforts()}}, {"escalate", &list[i].Escalate},
		}}
	}
	use(keys)
	*a.of = map[roles.Role]roles.Agent{}
	for i, name := range names {
		if list[i] != (roles.Agent{}) {
			(*a.of)[name] = list[i]
		}
	}
	if len(*a.of) == 0 {
		*a.of = nil
	}
}

func keysOf(settings []setting) []string {
	keys := make([]string, len(settings))
	for i, s := range settings {
		keys[i] = s.key
	}
	return keys
}

func settingName(typed string) string { return strings.ReplaceAll(strings.ToLower(typed), "_", "-") }

// A decoder reads settings from YAML nodes, so that every fault has its line and a hint.
type decoder struct {
	*report
	above    int // lines before the YAML
	lines    []string
	stopLine int
}

func (r *report) readSettings(src string, f front) (s roles.Settings, stopLine int) {
	text := markdown.Clean(src[f.start:f.end])
	var doc yaml.Node
	if err := yaml.Unmarshal([]byte(text), &doc); err != nil {
		line, message := 1, strings.TrimPrefix(err.Error(), "yaml: ")
		if _, err := fmt.Sscanf(message, "line %d:", &line); err == nil {
			_, message, _ = strings.Cut(message, ": ")
		}
		r.fail(f.line+line, "the front matter is not valid YAML: "+message, "indent with spaces, and "+quoteHint)
		return s, 0
	}
	d := decoder{report: r, above: f.line, lines: strings.Split(text, "\n")}
	if len(doc.Content) > 0 {
		d.decode("", doc.Content[0], settingKeys(&s))
	}
	for _, commands := range []*[]string{&s.Verify, &s.Until, &s.Setup} {
		if len(*commands) == 1 && strings.EqualFold((*commands)[0], "none") {
			*commands, s.NoVerify = nil, s.NoVerify || commands == &s.Verify
		}
	}
	return s, d.stopLine
}

func (d *decoder) decode(path string, node *yaml.Node, into any) {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	wrong := func(want, hint string) {
		text := cmp.Or(path, "the front matter") + " must be " + want
		if node.Kind == yaml.ScalarNode {
			text += fmt.Sprintf(", not %q", clip(node.Value))
		}
		d.fail(d.above+node.Line, text, hint)
	}
	number := func(want string, most float64, whole bool) float64 {
		text := strings.ReplaceAll(node.Value, "_", "")
		if most == 100 {
			text = strings.TrimSuffix(text, "%")
		}
		n, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(n) || n < 0 || n > most || whole && n != math.Trunc(n) {
			wrong(fmt.Sprintf("%s from 0 to %.0f", want, most), "write only the number, or leave the key out for the default")
			return 0
		}
		return n
	}
	if d.tagged(node) {
		d.fail(d.above+node.Line, `YAML would drop the "!" that starts this value`, quoteHint)
		return
	}
	if node.ShortTag() == "!!null" {
		return
	}
	switch into := into.(type) {
	case []setting:
		if node.Kind != yaml.MappingNode {
			wrong(`"key: value" pairs`, "the keys are "+strings.Join(keysOf(into), ", "))
			return
		}
		d.decodeKeys(path, node, into)
	case agents:
		into.each(func(keys []setting) { d.decode(path, node, keys) })
	case globs:
		for _, entry := range oneOrMany(node) {
			glob := ""
			if d.decode(path, entry, &glob); glob == "" {
				continue
			}
			if !doublestar.ValidatePattern(glob) || strings.ContainsAny(glob, "\\\n") || !fs.ValidPath(strings.TrimPrefix(glob, "./")) {
				d.fail(d.above+entry.Line, fmt.Sprintf("%s must name files inside the repository, not %q", path, clip(glob)),
					`write a path or a pattern from its root, such as "**/surefire-reports/*.xml"`)
				continue
			}
			*into.of = append(*into.of, glob)
		}
	case *[]string:
		for _, entry := range oneOrMany(node) {
			command, before := "", len(*into)
			if d.decode(path, entry, &command); strings.HasPrefix(command, "-") {
				wrong("a command or a list of commands", quoteHint) // YAML reads [ -f x ] as a list
			} else if strings.Contains(command, "\n") {
				*into = append(*into, blockCommands(command)...)
			} else if command != "" {
				*into = append(*into, command)
			}
			if path != "setup" && !strings.EqualFold(command, "none") {
				d.noteChecks(d.above+entry.Line, (*into)[before:])
			}
		}
	case *string:
		if node.Kind != yaml.ScalarNode {
			wrong("text", quoteHint)
		}
		*into = strings.TrimSpace(node.Value)
	case oneOf:
		if *into.word = strings.ToLower(node.Value); !slices.Contains(into.choices, *into.word) {
			wrong(strings.Join(into.choices, " or "), choose(node.Value, into.choices))
		}
	case *bool:
		var ok bool
		if *into, ok = yesOrNo(node.Value); !ok {
			wrong("true or false", "leave the key out for false")
		}
	case *int:
		*into = int(number("a whole number", 1e9, true))
	case *int64:
		*into = int64(number("a whole number", 1e15, true))
	case *float64:
		*into = number("a number", 1e6, false) // so many hours still fit a time.Duration
	case percent:
		*into.float64 = number("a percentage", 100, false)
	}
}

func oneOrMany(node *yaml.Node) []*yaml.Node {
	if node.Kind == yaml.SequenceNode {
		return node.Content
	}
	return []*yaml.Node{node}
}

// tagged reports whether the node starts with "!". A lone one, as in the
// command "! grep TODO", leaves no trace in the node.
func (d *decoder) tagged(node *yaml.Node) bool {
	if node.Line < 1 || node.Line > len(d.lines) {
		return false
	}
	column := 0
	for _, r := range d.lines[node.Line-1] {
		if column++; column == node.Column {
			return r == '!'
		}
	}
	return false
}

func (d *decoder) decodeKeys(path string, node *yaml.Node, settings []setting) {
	keys, seen := keysOf(settings), map[string]int{}
	if path != "" {
		path += "."
	}
	for i := 0; i+1 < len(node.Content) && !d.full(); i += 2 {
		key, line := settingName(node.Content[i].Value), d.above+node.Content[i].Line
		switch at := slices.Index(keys, key); {
		case at < 0:
			d.fail(line, fmt.Sprintf("unknown setting %q", path+clip(node.Content[i].Value)), choose(key, keys))
		case seen[key] > 0:
			d.fail(line, fmt.Sprintf("%s is already set on line %d", path+key, seen[key]), "keep one of them")
		default:
			seen[key] = line
			d.decode(path+key, node.Content[i+1], settings[at].value)
		}
		if path+key == "stop" {
			d.stopLine = line
		}
	}
}

func renderSettings(s roles.Settings) string {
	if s.NoVerify && len(s.Verify) == 0 {
		s.Verify = []string{"none"}
	}
	node := toNode(settingKeys(&s))
	if node == nil {
		return ""
	}
	return "---\n" + encode(node) + "---\n"
}

// toNode returns a setting's value as YAML, or nil if it is the default.
func toNode(value any) (node *yaml.Node) {
	plain := ""
	switch v := value.(type) {
	case []setting:
		node = &yaml.Node{Kind: yaml.MappingNode}
		for _, s := range v {
			if child := toNode(s.value); child != nil {
				node.Content = append(node.Content, scalar(s.key), child)
			}
		}
	case agents:
		v.each(func(keys []setting) { node = toNode(keys) })
		return node
	case *[]string:
		node = &yaml.Node{Kind: yaml.SequenceNode}
		for _, command := range *v {
			node.Content = append(node.Content, scalar(command))
		}
		if len(*v) == 1 {
			return node.Content[0]
		}
	case oneOf:
		return toNode(v.word)
	case globs:
		return toNode(v.of)
	case percent:
		return toNode(v.float64)
	case *string:
		if *v != "" {
			return scalar(*v)
		}
	case *bool:
		plain = strconv.FormatBool(*v)
	case *int:
		plain = strconv.Itoa(*v)
	case *int64:
		plain = strconv.FormatInt(*v, 10)
	case *float64:
		plain = strconv.FormatFloat(*v, 'f', -1, 64)
	}
	if plain != "" && plain != "0" && plain != "false" {
		return &yaml.Node{Kind: yaml.ScalarNode, Value: plain}
	}
	if node == nil || len(node.Content) == 0 {
		return nil
	}
	return node
}

func scalar(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: strings.ToValidUTF8(text, "\ufffd")}
}

// encode writes YAML with each text on one line, where it cannot end the front matter.
func encode(root *yaml.Node) string {
	var quote func(*yaml.Node)
	quote = func(node *yaml.Node) {
		if strings.Contains(node.Value, "\n") || markdown.Clean(node.Value) != node.Value {
			node.Style = yaml.DoubleQuotedStyle
		}
		for _, child := range node.Content {
			quote(child)
		}
	}
	quote(root)
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	_ = encoder.Encode(root) // well-formed nodes and a Builder cannot fail
	_ = encoder.Close()
	return out.String()
}
