//go:build unix

package faulttest

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"epicloop/epicstate"
	"epicloop/internal/test/blackbox"
)

// binary is the epicloop under test.
var binary string

func TestMain(m *testing.M) {
	flag.Parse()
	if code, ran := inMountNamespace(); ran {
		os.Exit(code)
	}
	blackbox.Main(m, &binary)
}

const (
	slug        = blackbox.Slug
	trackerPath = blackbox.Folder + "/tracker.md"
)

// A site is a repository with one epic, whose state the tests may read and damage.
type site struct {
	*blackbox.Site
	epic     epicstate.Epic
	promptID int
}

// newSite commits files in a new repository below base.
func newSite(t testing.TB, base string, files map[string]string) *site {
	s := &site{Site: blackbox.NewSite(t, base, binary)}
	for name, content := range files {
		s.write(name, content)
	}
	s.Git("add", "--all")
	s.Git("commit", "--quiet", "--message", "Start")
	project, err := epicstate.FindProject(s.Root)
	s.Must(err)
	s.epic = project.Epic(slug)
	return s
}

func (s *site) write(name, content string) { s.Write(name, content, 0o755) }

func (s *site) private(name string) string {
	return filepath.Join(s.epic.Common, "epicloop", slug, name)
}

func (s *site) record() *epicstate.Record {
	s.Helper()
	record, err := s.epic.Load()
	s.Must(err)
	return record
}

// An event is a Stop with its message, or a typed prompt. It can be sent twice.
type event struct {
	name, text string
	promptID   int
}

func (s *site) stop(message string) event { return event{"Stop", message, s.promptID} }

func (s *site) typed(prompt string) event {
	s.promptID++
	return event{"UserPromptSubmit", prompt, s.promptID}
}

func (s *site) launch(e event, wrapper ...string) *blackbox.Hook {
	field := "prompt"
	if e.name == "Stop" {
		field = "last_assistant_message"
	}
	return s.Launch(e.name, map[string]any{field: e.text, "prompt_id": fmt.Sprint("p", e.promptID)}, wrapper...)
}

func (s *site) send(e event) blackbox.Reply {
	s.Helper()
	return s.launch(e).Reply()
}
