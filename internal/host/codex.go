package host

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"epicloop/internal/proc"
	"epicloop/roles"
)

var codex = Host{
	Name:      roles.Codex,
	Title:     "Codex",
	Tested:    "0.177.4",
	Variables: Variables{Session: "CODEX_SESSION_ID", Agent: []string{"CODEX_THREAD_ID"}},
	Settings: Settings{
		FolderVariable: codexHome,
		UserFile:       "hooks.json",
		ProjectFile:    "hooks.json",
		Plugin:         Plugin{RootVariable: "PLUGIN_ROOT", Remove: "codex plugin remove " + pluginID, Find: findCodexPlugin},
		AfterInstall:   codexTrustStep,
		Diagnose:       diagnoseCodex,
	},
	Hooks: Hooks{
		// Codex asks for trust again when any of these changes.
		Events: []Event{
			{Name: "Stop", Timeout: day},
			{Name: "UserPromptSubmit", Timeout: day},
			{Name: "SessionStart"},
			{Name: "Interrupt", Timeout: 3 * time.Second}, // the most that Codex gives it
		},
		withoutContext:  withoutCodexContext,
		ReportInterrupt: true,
	},
	Headless:    codexHeadless,
	Allowed:     codexAllowed,
	Confinement: codexConfinement,
	Sandbox:     &Sandbox{Find: findCodex},
	Wake:        wakeCodex,
	transcript:  transcriptFormat{usage: codexUsage, failure: codexFailure},
}

const (
	codexHome      = "CODEX_HOME"
	codexTrustStep = `start Codex afresh, trust the folder if it asks, and choose "Trust all and continue" at "Hooks need review"`
)

// findCodex returns the path of the Codex binary, or "". A hook may lack codex
// on its PATH, but Codex puts links to itself there under other names.
func findCodex() string {
	if path, err := exec.LookPath("apply_patch"); err == nil {
		if target, err := filepath.EvalSymlinks(path); err == nil && strings.HasPrefix(filepath.Base(target), "codex") {
			return target
		}
	}
	path, _ := exec.LookPath("codex")
	return path
}

func wakeCodex(ctx context.Context, session Session, prompt string) ([]byte, error) {
	program, err := exec.LookPath(cmp.Or(session.Program, "codex"))
	if err != nil {
		program = "codex"
	}
	cmd := proc.Shielded(ctx, program, "queue", "--thread", session.ID, "--message", prompt)
	// The rollout is $CODEX_HOME/sessions/YYYY/MM/DD/NAME, and this shell may have another home.
	if sessions := filepath.Join(session.Transcript, "..", "..", "..", ".."); filepath.Base(sessions) == "sessions" {
		cmd.Env = append(os.Environ(), codexHome+"="+filepath.Dir(sessions))
	}
	output, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("codex queue: %w", err)
	}
	return output, err
}
