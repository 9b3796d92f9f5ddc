package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// A playedSession stands in for a host and its model. It sends events as the
// host does, keeps a transcript in which each turn costs 1,000 tokens and calls
// a tool (none with $NOTOOLS set), and holds every reply to the host's rules.
type playedSession struct {
	ts        *testscript.TestScript
	prompts   int    // that the user has submitted
	turns     int    // that have ended
	continued bool   // the last Stop was answered with a prompt
	prompt    string // the last that a Stop was answered with
	toModel   string // since the script's command began
	toUser    string
}

type sessionsKey struct{}

func playedSessions(ts *testscript.TestScript) map[string]*playedSession {
	return ts.Value(sessionsKey{}).(map[string]*playedSession)
}

func inSession(command func(*playedSession, ...string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, neg bool, args []string) {
		if neg {
			ts.Fatalf("this command cannot be negated")
		}
		sessions, id := playedSessions(ts), ts.Getenv("SESSION")
		s := cmp.Or(sessions[id], &playedSession{ts: ts})
		sessions[id], s.toModel, s.toUser = s, "", ""
		command(s, args...)
		fmt.Fprint(ts.Stdout(), s.toModel)
		fmt.Fprint(ts.Stderr(), s.toUser)
	}
}

func (s *playedSession) codex() bool { return s.ts.Getenv("HOST") == "codex" }

func (s *playedSession) file(name string) string { return filepath.Join(s.ts.Getenv("WORK"), name) }

func (s *playedSession) transcript() string { return s.file(s.ts.Getenv("SESSION") + ".jsonl") }

func (s *playedSession) record(tokens int) {
	tool := "tool_use"
	if s.ts.Getenv("NOTOOLS") != "" {
		tool = "text"
	}
	rows := fmt.Sprintf(`{"type":"assistant","message":{"id":"m%d","content":[{"type":%q}],"usage":{"output_tokens":%d}}}`, s.turns, tool, tokens)
	if s.codex() {
		rows = `{"type":"turn_context","payload":{"sandbox_policy":{"type":"danger-full-access"}}}` + "\n" +
			fmt.Sprintf(`{"type":"event_msg","payload":{"type":"token_count","info":{"total_token_usage":{"output_tokens":%d}}}}`, 1000*s.turns)
	}
	file, err := os.OpenFile(s.transcript(), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	s.ts.Check(err)
	defer file.Close()
	_, err = fmt.Fprintln(file, rows)
	s.ts.Check(err)
}

func jsonField(key, text string) string {
	value, _ := json.Marshal(text)
	return key + "=" + string(value)
}

// event runs the hook. The event's working directory is $CWD, or the script's.
func (s *playedSession) event(args ...string) {
	ts, name, idKey := s.ts, args[0], "prompt_id"
	if s.codex() {
		idKey = "turn_id"
	}
	fields := []string{
		jsonField("hook_event_name", name), jsonField("session_id", ts.Getenv("SESSION")), jsonField("transcript_path", s.transcript()),
		jsonField("cwd", cmp.Or(ts.Getenv("CWD"), ts.MkAbs("."))), jsonField("model", "scripted"),
		jsonField("permission_mode", ts.Getenv("PERMISSION")), jsonField(idKey, fmt.Sprint("p", s.prompts)),
	}
	if name == "Stop" {
		s.turns++
		s.record(1000)
		fields = append(fields, fmt.Sprint("stop_hook_active=", s.continued))
	}
	event := map[string]json.RawMessage{}
	for _, field := range append(fields, args[1:]...) {
		key, value, _ := strings.Cut(field, "=")
		event[key] = json.RawMessage(value)
	}
	content, err := json.Marshal(event)
	ts.Check(err)
	ts.Check(os.WriteFile(s.file("event.json"), content, 0o644))
	ts.Check(ts.Exec("sh", "-c", `exec epicloop hook --host "$HOST" < "$WORK/event.json" > "$WORK/reply.json"`))
	if ts.ReadFile("stderr") != "" {
		ts.Fatalf("the hook wrote to standard error")
	}
	s.readReply(name)
}

func (s *playedSession) readReply(name string) {
	var reply struct {
		Decision, Reason, SystemMessage, StopReason string
		Continue                                    *bool
		HookSpecificOutput                          struct{ HookEventName, AdditionalContext string }
	}
	if raw := s.ts.ReadFile(s.file("reply.json")); raw != "" {
		dec := json.NewDecoder(strings.NewReader(raw))
		dec.DisallowUnknownFields()
		s.ts.Check(dec.Decode(&reply))
	}
	prompt, told := reply.HookSpecificOutput.AdditionalContext, reply.SystemMessage+reply.StopReason
	switch {
	case prompt != "" && (reply.HookSpecificOutput.HookEventName != name || s.codex() && name == "Stop"):
		s.ts.Fatalf("the host would ignore this reply")
	case reply.Decision == "block" && name == "Stop":
		prompt = reply.Reason
	case reply.Decision == "block":
		told += reply.Reason
	}
	if len(prompt) > 9000 {
		s.ts.Fatalf("the prompt has %d bytes", len(prompt))
	}
	if name == "Stop" {
		s.prompt, s.continued = cmp.Or(prompt, s.prompt), prompt != ""
	}
	if prompt != "" {
		s.toModel += prompt + "\n"
	}
	if told != "" {
		s.toUser += told + "\n"
	}
}

func (s *playedSession) start(flags ...string) {
	s.ts.Check(execAsAgent(s.ts, "epicloop", append([]string{"bind", "--slug", "e"}, flags...)...))
	s.toUser += s.ts.ReadFile("stdout")
	s.say("Bound.")
}

func (s *playedSession) say(args ...string) {
	text := args[0]
	if text == "-f" {
		text = s.ts.ReadFile(args[1])
	}
	s.event("Stop", jsonField("last_assistant_message", text))
}

func (s *playedSession) submit(args ...string) {
	if args[0] != "-mid" {
		s.prompts, s.continued = s.prompts+1, false
	}
	s.record(0)
	s.event("UserPromptSubmit", jsonField("prompt", args[len(args)-1]))
}

// lead accepts and takes the task on offer, but for the lines that it is given.
func (s *playedSession) lead(lines ...string) {
	at := strings.LastIndex(s.prompt, "```epicloop\n")
	if at < 0 {
		s.ts.Fatalf("the last prompt has no block:\n%s", s.prompt)
	}
	brief := fmt.Sprintf("Brief %d.", s.turns)
	if i := slices.Index(lines, "--"); i >= 0 {
		lines, brief = lines[:i], strings.Join(lines[i+1:], "\n")
	}
	defaults := map[string]string{"verdict:": " accept", "summary:": " Add a part"}
	var block []string
	for _, line := range strings.Split(strings.TrimSuffix(s.prompt[at:], "\n```"), "\n") {
		key, _, _ := strings.Cut(line, ":")
		if !slices.ContainsFunc(lines, func(given string) bool { return strings.HasPrefix(given, key+":") }) {
			block = append(block, line+defaults[line])
		}
	}
	s.say(fmt.Sprintf("Reply %d.\n%s\n```\n%s", s.turns, strings.Join(append(block, lines...), "\n"), brief))
}

func (s *playedSession) waive(reason ...string) {
	lines := []string{"waive:"}
	for _, match := range regexp.MustCompile(`(?m)^Finding: (\S+) \(blocking`).FindAllStringSubmatch(s.prompt, -1) {
		lines = append(lines, "- "+match[1]+": "+reason[0])
	}
	s.lead(lines...)
}

func (s *playedSession) engineersTask() string {
	if match := regexp.MustCompile(`^You are the engineer. Task (\S+):`).FindStringSubmatch(s.prompt); match != nil {
		return match[1]
	}
	return ""
}

// build runs a shell line with $TASK set. As with a model, it may fail.
func (s *playedSession) build(line ...string) {
	task := s.engineersTask()
	if task == "" {
		s.ts.Fatalf("the last prompt is not the engineer's:\n%s", s.prompt)
	}
	s.ts.Setenv("TASK", task)
	if len(line) == 0 {
		s.ts.Check(os.WriteFile(s.ts.MkAbs(task+".txt"), []byte(task+"\n"), 0o644))
	} else {
		_ = execAsAgent(s.ts, "sh", "-c", line[0])
	}
	s.say(fmt.Sprintf("Report %d: all tests pass.", s.turns))
}

func (s *playedSession) play(line ...string) {
	if !s.continued {
		s.ts.Fatalf("the last Stop was let through, so there is no turn to play")
	}
	for turns := 0; s.continued; turns++ {
		switch {
		case turns == 100:
			s.ts.Fatalf("the run does not end")
		case s.engineersTask() != "":
			s.build(line...)
		default:
			s.lead()
		}
	}
}
