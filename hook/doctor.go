package hook

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"go/version"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"epicloop/internal/git"
	"epicloop/internal/host"
	"epicloop/internal/proc"
	"epicloop/roles"
)

// A Level says how much a Check matters.
type Level string

// The levels. Only Fail means that the loop cannot work.
const (
	OK   Level = "ok"
	Warn Level = "warn"
	Fail Level = "fail"
)

// A Check is one thing that doctor looked at. Unless it is OK it has a Fix.
type Check struct {
	Name  string `json:"name"`
	Level Level  `json:"level"`
	Text  string `json:"text"`
	Fix   string `json:"fix,omitempty"`
}

// CheckOf turns an error in the usual form, with "hint:" on a line of its own, into a failed Check.
func CheckOf(name string, err error) Check {
	text, fix, _ := strings.Cut(err.Error(), "\nhint: ")
	return Check{name, Fail, text, fix}
}

// Diagnose checks git and the hooks of the given hosts, or of those that are on
// PATH or have hooks. It changes no setting.
func (s Site) Diagnose(hosts ...roles.Host) []Check {
	checks := s.checkGit()
	var found []hookSurvey
	for _, name := range host.Names() {
		if len(hosts) > 0 && !slices.Contains(hosts, name) {
			continue
		}
		// An editor's extension brings a copy of the host that is not on PATH.
		if h := s.survey(name); len(hosts)+len(h.entries)+len(h.broken) > 0 || slices.Contains(host.OnPath(), name) {
			found = append(found, h)
		}
	}
	if len(found) == 0 {
		return append(checks, Check{"hosts", Fail, "neither " + host.Listed(" nor ") + " is on PATH or has the hooks",
			`install Claude Code or Codex; for one inside an editor, run "epicloop install-hooks --host HOST"`})
	}
	// A plugin shows its agent where the binary is.
	if !s.onPath() && !slices.ContainsFunc(found, hookSurvey.byPlugin) {
		checks = append(checks, Check{"epicloop", Warn, `an agent that runs "epicloop" will not get this binary`, "put " + filepath.Dir(s.binary) + " first on PATH"})
	}
	inUse := slices.ContainsFunc(found, func(h hookSurvey) bool { return len(h.entries) > 0 })
	for _, h := range found {
		checks = append(checks, h.checkVersion())
		checks = append(checks, h.broken...)
		if len(h.entries) > 0 {
			checks = append(checks, h.checkInstalled()...)
			continue
		}
		level := Fail
		if inUse {
			level = Warn // one host is enough
		}
		checks = append(checks, h.check("hooks", level, "not installed", fmt.Sprintf(`run "epicloop install-hooks --host %s"`, h.host)))
	}
	return checks
}

func (s Site) checkGit() []Check {
	here := git.Repo{Root: s.dir}
	release, err := here.Run("version")
	if err != nil {
		return []Check{{"git", Fail, err.Error(), "install git"}}
	}
	const oldestGit = "2.38.0" // for merge-tree --write-tree
	if olderThan(release, oldestGit) {
		return []Check{{"git", Fail, release + " is older than " + oldestGit, "install a newer git"}}
	}
	checks := []Check{{"git", OK, release, ""}}
	if s.root == "" {
		checks = append(checks, Check{"git repository", Fail, s.dir + " is not in one", `go to your project, or run "git init"`})
	}
	author, err := here.Run("var", "GIT_AUTHOR_IDENT")
	if err != nil || here.Identity() != nil {
		return append(checks, Check{"git identity", Fail, "git cannot commit without a name and an address",
			`run "git config --global user.name NAME" and "git config --global user.email ADDRESS"`})
	}
	return append(checks, Check{"git identity", OK, author[:strings.LastIndexByte(author, '>')+1], ""})
}

// A hookSurvey is what the settings of one host say of epicloop.
type hookSurvey struct {
	Site
	host    roles.Host
	entries []sourcedEntry
	broken  []Check
}

type sourcedEntry struct {
	hookEntry
	file string
}

func (s Site) survey(host roles.Host) hookSurvey {
	h := hookSurvey{Site: s, host: host}
	for _, file := range s.hookFiles(host) {
		entries, err := s.installed(host, file)
		if err != nil {
			h.broken = append(h.broken, CheckOf(string(host)+" settings", err))
		}
		for _, entry := range entries {
			h.entries = append(h.entries, sourcedEntry{entry, file})
		}
	}
	return h
}

func (h hookSurvey) check(subject string, level Level, text, fix string) Check {
	return Check{string(h.host) + " " + subject, level, text, fix}
}

func (h hookSurvey) reinstall(file string) string { return h.upkeep("install-hooks", h.host, file) }

func (h hookSurvey) checkVersion() Check {
	entry := host.Named(h.host)
	out, err := probe(exec.Command(string(h.host), "--version"))
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return h.check("version", Warn, "not on PATH, which is enough for a session in an editor or an app", fmt.Sprintf(`for "epicloop run", install %s and put it on PATH`, h.host))
	case err != nil:
		return h.check("version", Fail, err.Error(), fmt.Sprintf("install %s again", h.host))
	case entry.Oldest != "" && olderThan(out, entry.Oldest):
		return h.check("version", Fail, out+" is older than "+entry.Oldest, fmt.Sprintf("run %q", entry.Update))
	case versionIn(out) != entry.Tested:
		return h.check("version", Warn, out+" was not tested with this epicloop; "+entry.Tested+" was", "if the loop misbehaves, update epicloop, or use that version")
	}
	return h.check("version", OK, out, "")
}

func versionIn(text string) string { return regexp.MustCompile(`\d+\.\d+\.\d+`).FindString(text) }

// olderThan reports whether the version in text, if it has one, is before oldest.
func olderThan(text, oldest string) bool {
	number := versionIn(text)
	// Go's own versions are ordered in the same way.
	return number != "" && version.Compare("go"+number, "go"+oldest) < 0
}

func (h hookSurvey) checkInstalled() []Check {
	checks := append([]Check{h.checkEntries()}, h.checkCommand()...)
	entry := host.Named(h.host)
	installed := h.describe(h.host)
	installed.Reinstall = h.reinstall(h.entries[0].file)
	for _, found := range entry.Settings.Diagnose(installed) {
		level := OK
		if found.Fatal {
			level = Fail
		} else if found.Fix != "" {
			level = Warn
		}
		checks = append(checks, h.check(found.Subject, level, found.Text, found.Fix))
	}
	return checks
}

func (h hookSurvey) checkEntries() Check {
	first := h.entries[0]
	for _, want := range wantedEntries(h.host, invocation{}) {
		found := slices.DeleteFunc(slices.Clone(h.entries), func(e sourcedEntry) bool { return e.event != want.event })
		if host.Named(h.host).Settings.MergesTwins {
			found = slices.CompactFunc(found, func(a, b sourcedEntry) bool { return a.equal(b.hookEntry) })
		}
		switch {
		case len(found) == 0:
			return h.check("hooks", Fail, "there is no "+want.event+" hook", h.reinstall(first.file))
		case len(found) > 1:
			a, b := found[0].file, found[1].file
			fix := h.removal(h.host, b)
			if a == b {
				fix = h.reinstall(a)
			}
			return h.check("hooks", Fail, fmt.Sprintf("%s would run twice, from %s and from %s", want.event, h.show(a), h.show(b)), fix)
		case found[0].Timeout < want.Timeout:
			return h.check("hooks", Fail, fmt.Sprintf("the %s hook needs a timeout of %v seconds, or it is cut off silently", want.event, want.Timeout), h.reinstall(found[0].file))
		case found[0].AsyncRewake != want.AsyncRewake:
			return h.check("hooks", Fail, fmt.Sprintf("the %s hook needs asyncRewake to be %t", want.event, want.AsyncRewake), h.reinstall(found[0].file))
		}
	}
	return h.check("hooks", OK, "in "+h.show(first.file), "")
}

// checkCommand runs each installed command as its host would.
func (h hookSurvey) checkCommand() (checks []Check) {
	current, _ := h.hookCommand(h.host)
	seen := map[string]bool{}
	for _, e := range h.entries {
		command := e.String()
		if seen[command] {
			continue
		}
		seen[command] = true
		ours := command == current.String() || command == "epicloop"+hookArguments(h.host) && h.onPath()
		if root := pluginRoot(h.host, e.file); root != "" {
			ours = h.copiedTo(root)
		} else if !ours && e.file != h.placement(h.host, true).settings && h.tracked(e.file) {
			checks = append(checks, h.check("self-test", Warn, fmt.Sprintf("not run: %q comes with the repository", command), "read it, and if need be "+h.reinstall(e.file)))
			continue
		}
		switch err := selfTest(e.process()); {
		case err != nil:
			checks = append(checks, h.check("self-test", Fail, fmt.Sprintf("%s: %v", command, err), h.reinstall(e.file)))
		case !ours:
			checks = append(checks, h.check("self-test", Warn, fmt.Sprintf("%s answers, but is not this binary (%s)", command, h.binary), h.reinstall(e.file)))
		case pluginRoot(h.host, e.file) == "" && h.root != "" && strings.HasPrefix(h.binary, h.root+string(os.PathSeparator)) && h.root != h.home:
			checks = append(checks, h.check("self-test", Warn, command+" answers, but lies in the project, where an agent can replace it", "move it out, then "+h.reinstall(e.file)))
		default:
			checks = append(checks, h.check("self-test", OK, command+" answers", ""))
		}
	}
	return checks
}

func selfTest(cmd *exec.Cmd) error {
	cmd.Stdin = strings.NewReader(`{"hook_event_name":"EpicloopSelfTest","session_id":"doctor"}` + "\n")
	out, err := probe(cmd)
	if err != nil {
		return err
	}
	var answer struct {
		Epicloop string `json:"epicloop"`
	}
	if json.Unmarshal([]byte(out), &answer) != nil || answer.Epicloop != "ok" {
		return fmt.Errorf("it answered %.200q", out)
	}
	return nil
}

// probe returns the output of a command that should take a moment.
func probe(cmd *exec.Cmd) (string, error) {
	const timeout = 20 * time.Second
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	group, err := proc.Start(cmd)
	if err != nil {
		return "", err
	}
	timer := time.AfterFunc(timeout, func() { group.Stop(0) })
	err = group.Wait()
	complaint, _, _ := strings.Cut(strings.TrimSpace(stderr.String()), "\n")
	switch {
	case !timer.Stop():
		return "", fmt.Errorf("no answer in %s", timeout)
	case err != nil && complaint != "":
		return "", fmt.Errorf("%w: %s", err, complaint)
	}
	return strings.TrimSpace(stdout.String()), err
}
