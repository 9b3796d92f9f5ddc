package epicstate

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"epicloop/internal/git"
	"epicloop/internal/host"
	"epicloop/internal/proc"
	"epicloop/roles"
)

// A Binding points from a session to its epic. It only says where to look: the
// epic's record says whether the session is the driver.
//
// It is stored twice. The copy in the user's home is found from any working
// directory and survives "git clean"; the one in the project can be written
// from inside a sandbox.
type Binding struct {
	Version int      `json:"version"`
	Session string   `json:"session"`
	Repo    git.Repo `json:"repo"`
	Slug    string   `json:"slug"`
	// Request is a bind that the next hook call must carry out.
	Request *Request `json:"request,omitempty"`
}

// A Request asks that a session become an epic's driver.
type Request struct {
	Options  roles.Options `json:"options"`
	Takeover bool          `json:"takeover,omitempty"`
	// Jobs is how many engineers of a headless run may work at once.
	Jobs int `json:"-"`
	// Found is what a bind in a sandbox saw, in place of the snapshot that it cannot take.
	Found *Found `json:"found,omitempty"`
}

// Found is a work tree as far as it can be described without writing to git.
type Found struct {
	Tracker     string   `json:"tracker"` // a digest
	Uncommitted []string `json:"uncommitted,omitempty"`
}

// Epic returns the epic that the binding points to.
func (b Binding) Epic() Epic { return Project{b.Repo}.Epic(b.Slug) }

// UserDir returns the folder for this user's bindings and scratch worktrees.
// XDG_STATE_HOME is not consulted: an agent's login shell may set it where the
// hook's shell does not, and the two must agree.
func UserDir() (string, error) {
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state", "epicloop"), err
}

// ScratchDir returns where the epic's temporary worktree of this name goes:
// outside the project, whose tools would otherwise find it.
func (e Epic) ScratchDir(name string) (string, error) {
	dir, err := UserDir()
	return filepath.Join(dir, "worktrees", e.Slug+"-"+Digest([]byte(e.Common))[:8], name), err
}

// Digest returns a short hash.
func Digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:16])
}

func bindingName(session string) string { return Digest([]byte(session)) + ".json" }

const sessionsFolder = Folder + "/.runtime/sessions"

func projectBinding(root, session string) string {
	return filepath.Join(root, sessionsFolder, bindingName(session))
}

func userBinding(session string) (string, error) {
	dir, err := UserDir()
	return filepath.Join(dir, "sessions", bindingName(session)), err
}

// FindBinding looks for a session's binding above dir, then in the user's home.
// For an unbound session it costs a few failed opens, and an empty id matches nobody.
func FindBinding(session, dir string) (Binding, bool) {
	if session == "" {
		return Binding{}, false
	}
	damaged := false
	read := func(path string) (b Binding, ok bool) {
		err := readJSON(os.ReadFile, path, &b, &b.Version)
		usable := err == nil || errors.As(err, new(*VersionError)) // loading the record will say so
		damaged = damaged || !usable && exists(path)
		return b, usable && b.Session == session && CheckSlug(b.Slug) == nil
	}
	user, known := Binding{}, false
	if path, err := userBinding(session); err == nil {
		user, known = read(path)
	}
	for above := range ancestors(dir) {
		b, ok := read(projectBinding(above, session))
		if !ok || !filepath.IsAbs(dir) {
			continue
		}
		// An agent can write this copy, so the paths in it are not believed.
		if !known || user.Repo != b.Repo {
			repo, err := git.Open(above)
			if err != nil {
				continue
			}
			b.Repo = repo
		}
		return b, true
	}
	if damaged && !known {
		return rebind(session, dir)
	}
	return user, known
}

// rebind stands in for a binding that cannot be read, so that its session does
// not stop without a word. It finds the epic that the session drives, or else
// one whose record cannot say.
func rebind(session, dir string) (b Binding, ok bool) {
	project, err := FindProject(dir)
	if err != nil {
		return b, false
	}
	for _, slug := range project.Slugs() {
		record, err := project.Epic(slug).Load()
		if err != nil || record.Driver.ID == session {
			b, ok = Binding{Session: session, Repo: project.Repo, Slug: slug}, true
		}
		if err == nil && record.Driver.ID == session {
			_ = b.Save() // if that fails, it is found this way again
			break
		}
	}
	return b, ok
}

// Save stores the binding. A request is stored in the project only.
func (b Binding) Save() error {
	b.Version = Version
	content, err := json.Marshal(b)
	if err != nil {
		return err
	}
	if _, err := (Project{b.Repo}).resolve(sessionsFolder); err != nil {
		return err
	}
	if err := b.Epic().makeRuntime(filepath.Join(b.Repo.Root, Folder, ".runtime")); err != nil {
		return err
	}
	if err := WriteFile(projectBinding(b.Repo.Root, b.Session), content); err != nil || b.Request != nil {
		return err
	}
	if path, err := userBinding(b.Session); err == nil {
		_ = WriteFile(path, content) // without a home, the session is still found inside the project
	}
	return nil
}

// Remove deletes the binding.
func (b Binding) Remove() {
	b.RemoveRequest()
	if path, err := userBinding(b.Session); err == nil {
		_ = os.Remove(path)
	}
}

// RemoveRequest deletes the project's copy, and leaves any earlier binding.
func (b Binding) RemoveRequest() { _ = os.Remove(projectBinding(b.Repo.Root, b.Session)) }

// A Shell is what the environment says about who runs a command.
type Shell struct {
	// Session is the id of the agent's session. It is empty if there is none, or
	// if two hosts, one started from the other, both name one.
	Session string
	Agent   bool
	Worker  bool // a check, or an agent of a headless run
}

// ThisShell reads the environment.
func ThisShell() Shell {
	session, agent := host.Caller()
	worker := os.Getenv(proc.WorkerVariable) != ""
	return Shell{Session: session, Agent: agent || worker, Worker: worker}
}
