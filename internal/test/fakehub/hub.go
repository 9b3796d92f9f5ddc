// Package fakehub is a stand-in, for tests only, for the part of GitHub's API
// that epicloop calls. It listens on a unix socket that the real gh is pointed
// at, so no request leaves the machine, whichever host it names. It follows
// GitHub's published description and has not been compared with github.com.
package fakehub

import (
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// Host is the host name to use in issue URLs and remotes.
const Host = "github.localhost"

// User is the login of the account that gh is signed in to.
const User = "runner"

const token = "made-up-token"

// State is everything that the stand-in knows.
type State struct {
	Repos map[string]*Repo // by "owner/name"
	Calls []Call           // every request so far
}

// A Call is one request.
type Call struct {
	Host, Method, Path string
	// Kind is the route, such as "POST /repos/{owner}/{repo}/pulls".
	Kind string
}

// A Repo is a repository. Its default branch is main.
type Repo struct {
	Issues      map[int]*Issue
	Pulls       []*Pull
	Permissions map[string]string // by login: admin, write or read (the default)
	// Branches holds each branch's commit. GitDir, if set, is a bare
	// repository to ask instead.
	Branches map[string]string
	GitDir   string
	Parent   string // as "owner/name", if it is a fork

	NoDrafts    bool   // its plan has no draft pull requests
	NoSubIssues bool   // an older Enterprise host: no sub-issues or dependencies
	Protection  string // if set, the reason for refusing every merge
}

// A Ref names an issue.
type Ref struct {
	Repo   string
	Number int
}

// An Issue is an issue.
type Issue struct {
	Title, Body          string
	Closed               bool
	Labels               []string
	SubIssues, BlockedBy []Ref
	Comments             []Comment
	PullRequest          bool // the number is a pull request's
	StaysOpen            bool // a request to close it succeeds and does nothing
}

// A Comment is a comment on an issue.
type Comment struct{ Author, Body string }

// A Pull is a pull request.
type Pull struct {
	Number                  int
	Head, Base, Title, Body string
	Fork                    string // the repository that has Head, if it is another
	Draft, Closed           bool
	MergedAt                string // the head commit that was merged
	MergeMethod             string
}

// A Fault makes calls fail.
type Fault struct {
	Kind    string // count only calls of this Call.Kind; empty counts all
	Nth     int    // the first to fail, counted from 1 from now on; 0 is 1
	Times   int    // how many in a row; 0 is 1
	Applied bool   // the call takes effect, and only its reply is lost

	Status  int // 0 drops the connection instead
	Message string
	Header  map[string]string // such as Retry-After
	Hang    bool              // never answer

	seen int
}

// A Hub is a running stand-in.
type Hub struct {
	dir    string
	server *http.Server
	routes *http.ServeMux

	mu     sync.Mutex
	state  State
	faults []*Fault
}

// New starts a stand-in that stops when the test ends.
func New(t testing.TB) *Hub {
	t.Helper()
	h, err := Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(h.Close)
	return h
}

// Start starts a stand-in with no repositories. The caller must Close it.
func Start() (*Hub, error) {
	// A test's own folder can be too long for a socket's name.
	dir, err := os.MkdirTemp("", "hub")
	if err != nil {
		return nil, err
	}
	h := &Hub{dir: dir, state: State{Repos: map[string]*Repo{}}}
	h.routes, h.server = h.newRoutes(), &http.Server{Handler: h}
	socket := filepath.Join(dir, "socket")
	config := fmt.Sprintf("version: \"1\"\nhttp_unix_socket: %q\n", socket)
	var listener net.Listener
	if err = os.WriteFile(filepath.Join(dir, "config.yml"), []byte(config), 0o600); err == nil {
		listener, err = net.Listen("unix", socket)
	}
	if err != nil {
		h.Close()
		return nil, err
	}
	go func() { _ = h.server.Serve(listener) }() // it ends with Close
	return h, nil
}

// Close stops the stand-in.
func (h *Hub) Close() {
	h.server.Close()
	os.RemoveAll(h.dir)
}

// Env returns the variables that point gh at the stand-in, as "NAME=value".
func (h *Hub) Env() []string {
	return []string{
		"GH_CONFIG_DIR=" + h.dir, "XDG_STATE_HOME=" + h.dir, "XDG_CACHE_HOME=" + h.dir,
		"GH_HOST=" + Host, "GH_TOKEN=" + token, "GH_ENTERPRISE_TOKEN=" + token,
		"GH_NO_UPDATE_NOTIFIER=1", "GH_TELEMETRY=false", "DO_NOT_TRACK=1",
	}
}

// With lets f read or change the state while no request is being served.
func (h *Hub) With(f func(*State)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	f(&h.state)
}

// Repo returns the repository "owner/name", which it adds if need be.
func (s *State) Repo(name string) *Repo {
	if s.Repos[name] == nil {
		s.Repos[name] = &Repo{Issues: map[int]*Issue{}, Permissions: map[string]string{}, Branches: map[string]string{}}
	}
	return s.Repos[name]
}

// Fail replaces the pending faults. With none, every call succeeds again.
func (h *Hub) Fail(faults ...Fault) {
	h.With(func(*State) {
		h.faults = nil
		for _, fault := range faults {
			h.faults = append(h.faults, &fault)
		}
	})
}

// ServeHTTP answers one request, or fails it as the faults say.
func (h *Hub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// Enterprise hosts serve /api/v3/... and /api/graphql.
	r.URL.Path, r.URL.RawPath = strings.TrimPrefix(strings.TrimPrefix(r.URL.Path, "/api/v3"), "/api"), ""
	answer := httptest.NewRecorder()
	fault := h.apply(answer, r)
	switch {
	case fault == nil:
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w)
	case fault.Hang:
		<-r.Context().Done()
	case fault.Status == 0:
		panic(http.ErrAbortHandler)
	default:
		for name, value := range fault.Header {
			w.Header().Set(name, value)
		}
		refuse(w, fault.Status, fault.Message)
	}
}

func (h *Hub) apply(w http.ResponseWriter, r *http.Request) (fault *Fault) {
	h.mu.Lock()
	defer h.mu.Unlock()
	_, kind := h.routes.Handler(r)
	h.state.Calls = append(h.state.Calls, Call{r.Host, r.Method, r.URL.Path, kind})
	for _, f := range h.faults {
		if f.Kind == "" || f.Kind == kind {
			f.seen++
			if first := max(f.Nth, 1); fault == nil && f.seen >= first && f.seen < first+max(f.Times, 1) {
				fault = f
			}
		}
	}
	if r.Header.Get("Authorization") != "token "+token {
		refuse(w, 401, "Bad credentials")
	} else if fault == nil || fault.Applied {
		h.routes.ServeHTTP(w, r)
	}
	return fault
}
