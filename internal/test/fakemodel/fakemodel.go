// Package fakemodel stands in for the model behind Claude Code and Codex, so
// that tests can drive the real CLIs. It serves both APIs on loopback and
// answers from a script that need not know which host is asking.
//
// It is for tests only: it links net/http, which the binary does without.
package fakemodel

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"

	"epicloop/internal/host"
	"epicloop/roles"
)

// A Kind tells who in the host is asking.
type Kind string

// The kinds of request. The server answers the last two by itself.
const (
	Turn       Kind = "turn"       // the session's own agent
	Subagent   Kind = "subagent"   // an agent that it started
	Compaction Kind = "compaction" // a summary of the conversation
	Side       Kind = "side"       // a title, or the like
)

// A Request is what a host asked of the model.
type Request struct {
	Host    roles.Host
	Kind    Kind
	Session string
	Model   string
	// Prompt is the latest text that a person, a hook or a parent agent sent,
	// without the host's wrappers and escapes. It stays through tool calls.
	Prompt string
	// FromHook says that a hook sent Prompt.
	FromHook bool
	// Calls counts the tool results since Prompt, and Output is the latest.
	Calls  int
	Output string
	// Body is the whole request; its length is the size of the conversation.
	Body []byte
}

// AfterTool reports whether the request follows a tool's result.
func (r Request) AfterTool() bool { return r.Calls > 0 }

func (r *Request) prompted(text string, fromHook bool) {
	r.Prompt, r.FromHook, r.Calls, r.Output = text, fromHook, 0, ""
}

// A Reply is what the model does. With a tool call (Shell, Write or Spawn) the
// host asks again; with Text alone the turn ends.
type Reply struct {
	Text  string
	Shell string // a command line
	Write *File  // through the host's edit tool
	Spawn string // a subagent's prompt
	// Background leaves Shell running while the agent goes on.
	Background bool
	// Unsandboxed asks Claude Code to run Shell outside its sandbox.
	Unsandboxed bool
	// Usage is reported for the request; zero means DefaultUsage. A large Input
	// makes the host compact.
	Usage host.Usage
	Delay time.Duration
	Hang  bool // never answer
	Fault Fault
	// ResetAt is when a UsageLimit lifts; zero means in an hour.
	ResetAt time.Time
}

// A File is written whole. Claude Code replaces only a file that it has read.
type File struct {
	Path    string // absolute, or relative to the agent's directory
	Content string
}

// A Fault is an error of the API.
type Fault string

// The faults. Claude Code knows UsageLimit only when signed in to a subscription.
const (
	Overload     Fault = "overload"
	UsageLimit   Fault = "usage-limit"
	SignIn       Fault = "sign-in"
	Billing      Fault = "billing"
	UnknownModel Fault = "unknown-model"
)

// DefaultUsage is reported for a Reply that names none.
var DefaultUsage = host.Usage{Input: 100, Output: 10, CacheRead: 40}

// Summary is the answer to every Compaction request.
const Summary = "The work so far is in the repository."

// A Script answers each Turn and Subagent request. Calls never overlap, so it
// needs no lock, and should use Reply.Delay rather than sleep.
type Script func(Request) Reply

// A Server is a running model.
type Server struct {
	URL string

	http   *httptest.Server
	closed chan struct{}

	scripting sync.Mutex
	script    Script

	mu       sync.Mutex
	requests []Request
}

// Start serves script on a loopback port.
func Start(script Script) *Server {
	s := &Server{script: script, closed: make(chan struct{})}
	mux := http.NewServeMux()
	mux.Handle("POST /v1/messages", s.handler(readMessages, answerMessages))
	mux.Handle("POST /v1/responses", s.handler(readResponses, answerResponses))
	s.http = httptest.NewServer(mux)
	s.URL = s.http.URL
	return s
}

// Close drops the requests that hang and stops the server.
func (s *Server) Close() {
	close(s.closed)
	s.http.Close()
}

// Requests returns the requests so far of the given kinds, or of all.
func (s *Server) Requests(kinds ...Kind) []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.requests), func(r Request) bool {
		return len(kinds) > 0 && !slices.Contains(kinds, r.Kind)
	})
}

// An exchange is a request with its reply, and an id that no other has.
type exchange struct {
	http.ResponseWriter
	id      string
	request Request
	reply   Reply
}

func (s *Server) handler(read func(http.Header, []byte) (Request, error), answer func(exchange)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		x := exchange{ResponseWriter: w}
		if err == nil {
			x.request, err = read(r.Header, body)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		x.request.Body = body
		s.mu.Lock()
		s.requests = append(s.requests, x.request)
		x.id = fmt.Sprintf("%06d", len(s.requests))
		s.mu.Unlock()

		x.reply = s.replyTo(x.request)
		due := time.After(x.reply.Delay)
		if x.reply.Hang {
			due = nil
		}
		select {
		case <-due:
			answer(x)
		case <-r.Context().Done():
		case <-s.closed:
		}
	}
}

func (s *Server) replyTo(r Request) Reply {
	switch r.Kind {
	case Side:
		return Reply{Text: `{"title":"Scripted session"}`}
	case Compaction:
		return Reply{Text: "<summary>" + Summary + "</summary>", Usage: DefaultUsage}
	}
	s.scripting.Lock()
	defer s.scripting.Unlock()
	reply := s.script(r)
	reply.Usage = cmp.Or(reply.Usage, DefaultUsage)
	reply.ResetAt = cmp.Or(reply.ResetAt, time.Now().Add(time.Hour))
	return reply
}

// An object is JSON on its way out, written in the shape that it has on the wire.
type object = map[string]any

func encode(o object) string {
	data, err := json.Marshal(o)
	if err != nil {
		panic(err)
	}
	return string(data)
}

func (x exchange) event(name string, data object) {
	data["type"] = name
	x.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(x, "event: %s\ndata: %s\n\n", name, encode(data))
}

func (x exchange) refuse(status int, problem object) {
	x.Header().Set("Content-Type", "application/json")
	x.WriteHeader(status)
	fmt.Fprint(x, encode(object{"type": "error", "error": problem}))
}

// A content is a message's parts. Both APIs allow a bare string for one text part.
type content []part

type part struct {
	Type    string  `json:"type"`
	Text    string  `json:"text"`
	Content content `json:"content"`
	// Sealed is a message between Codex's agents, which the real API encrypts.
	Sealed string `json:"encrypted_content"`
}

func (c *content) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) == nil {
		*c = content{{Type: "text", Text: text}}
		return nil
	}
	return json.Unmarshal(data, (*[]part)(c))
}

func (c content) text() string {
	var b strings.Builder
	for _, p := range c {
		b.WriteString(p.Text + p.Sealed)
	}
	return b.String()
}
