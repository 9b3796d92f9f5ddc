package host

import (
	"cmp"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"epicloop/internal/host/codexapp"
)

// stockProfile stands for all of Codex's own profiles, whose names begin with a
// colon. Work and checks then run in workspace-write mode, which unlike the
// profile of that name follows the user's [sandbox_workspace_write].
const stockProfile = ":workspace"

func ownProfile(name string) string {
	if name == "" || strings.HasPrefix(name, ":") {
		return stockProfile
	}
	return name
}

// codexConfinement asks a live session's rollout, because an event's permission
// mode follows only the approval policy. A headless agent is always confined.
func codexConfinement(s Session) (Confinement, error) {
	if s.ID == "" {
		config, err := codexConfig(cmp.Or(s.Program, "codex"), s.Dir)
		return Confinement{On: true, Profile: ownProfile(config.Profile)}, err
	}
	return rolloutConfinement(s.Transcript)
}

func rolloutConfinement(rollout string) (Confinement, error) {
	turn, err := latestTurn(rollout)
	policy, profile := turn.Payload.Sandbox.Type, ownProfile(turn.Payload.Profile.ID)
	if err != nil {
		return Confinement{On: true}, err
	} else if policy == "" {
		return Confinement{On: true}, fmt.Errorf("%s names no sandbox policy for its latest turn", rollout)
	}
	// The policy is only the nearest to a profile, which may deny more.
	return Confinement{On: profile != stockProfile || policy != "danger-full-access" && policy != "external-sandbox", Profile: profile}, nil
}

func codexConfig(program, dir string) (codexapp.Config, error) {
	server := exec.Command(program, "app-server")
	server.Dir = dir
	view, err := codexapp.Inspect(server)
	if err != nil {
		err = fmt.Errorf("ask Codex for its permission profile: %w\nhint: see that Codex starts in %s", err, dir)
	}
	return view.Config, err
}

// codexProfile returns the given profile, or else the one that the settings choose.
func codexProfile(program, given, dir string) (string, error) {
	if given != "" {
		return given, nil
	}
	config, err := codexConfig(program, dir)
	return ownProfile(config.Profile), err
}

func confineInCodex(program, profile, dir, path string) ([]string, error) {
	profile, err := codexProfile(program, profile, dir)
	words := []string{program, "sandbox", "-c", selectProfile(profile)}
	if path != "" {
		words = append(words, "-c", selectPath(path))
	}
	return append(words, "--"), err
}

// selectPath returns the setting that gives a PATH to the commands that Codex runs.
func selectPath(path string) string { return "shell_environment_policy.set.PATH=" + tomlString(path) }

// selectProfile returns the setting that chooses a profile. Any sandbox_mode on
// the command line would replace the user's.
func selectProfile(profile string) string {
	if profile == stockProfile {
		return `sandbox_mode="workspace-write"`
	}
	return "default_permissions=" + tomlString(profile)
}

// booksProfile returns the settings of a profile in which the project can only be
// read, but for the epic's folder. It names the project in case that lies in a
// temporary folder. Paths are relative where they can be: Codex takes a bracket
// in one for a glob.
func booksProfile(r Turn, base string) ([]string, error) {
	settings, outside := []string{selectProfile("epicloop")}, ""
	if base == stockProfile {
		outside = `":root"="read",":tmpdir"="write",":slash_tmp"="write",`
		// Tests need the same caches and ports here as in the engineer's sandbox.
		config, err := codexConfig("codex", r.Dir)
		if err != nil {
			return nil, err
		}
		for _, root := range config.Opened.Roots {
			if inside, err := filepath.Rel(r.Dir, root); err != nil || !filepath.IsLocal(inside) {
				outside += tomlString(root) + `="write",`
			}
		}
		settings = append(settings, fmt.Sprint("permissions.epicloop.network.enabled=", config.Opened.Network))
	} else {
		settings = append(settings, "permissions.epicloop.extends="+tomlString(base))
	}
	project := `"."="read"`
	switch inside, err := filepath.Rel(r.Dir, r.EpicDir); {
	case r.EpicDir == "":
	case err == nil && filepath.IsLocal(inside):
		project += "," + tomlString(filepath.ToSlash(inside)) + `="write"`
	default:
		outside += tomlString(r.EpicDir) + `="write",`
	}
	return append(settings, fmt.Sprintf(`permissions.epicloop.filesystem={%s":workspace_roots"={%s}}`, outside, project)), nil
}
