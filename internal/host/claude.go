package host

import (
	"encoding/json"
	"os"
	"strconv"
	"time"

	"epicloop/roles"
)

var claude = Host{
	Name:   roles.Claude,
	Title:  "Claude Code",
	Oldest: "2.1.163", // before it, additionalContext did not continue a Stop
	Tested: "2.1.358",
	Update: "claude update",
	Variables: Variables{
		Session: "CLAUDE_CODE_SESSION_ID",
		Agent:   []string{"CLAUDECODE"},
		Sandbox: "SANDBOX_RUNTIME",
		Others: []string{
			"CLAUDE_CODE_SESSION_ATTENDED", "CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_ENTRYPOINT",
			"CLAUDE_PID", "CLAUDE_PROJECT_DIR", "CLAUDE_ENV_FILE", "CLAUDE_EFFORT", "AI_AGENT",
		},
	},
	Settings: Settings{
		FolderVariable: claudeHome,
		UserFile:       "settings.json",
		ProjectFile:    "settings.local.json",
		SharedFile:     "settings.json",
		MergesTwins:    true,
		TakesArguments: true,
		Plugin:         Plugin{RootVariable: "CLAUDE_PLUGIN_ROOT", Remove: "claude plugin uninstall " + pluginID, Find: findClaudePlugin},
		AfterInstall:   "to leave Claude Code alone, keep it in auto mode; in other modes, allow edits and your commands (see /permissions), or the loop will wait at a dialog",
		Diagnose:       diagnoseClaude,
	},
	Hooks: Hooks{
		Events: []Event{
			{Name: "Stop", Timeout: day},
			{Name: "UserPromptSubmit", Timeout: day},
			{Name: "SessionStart"},
			{Name: "StopFailure", Timeout: day, Rewake: true},
		},
		SeeSession:          true,
		AskingModes:         []string{"default", "manual", "acceptEdits"},
		OwnPrompts:          []string{"<task-notification>", "Your claude.ai usage limit has reset"},
		withoutContext:      withoutClaudeContext,
		ContinueWithContext: true,
		SwallowByStopping:   true,
		ContinuationCap:     claudeContinuationCap,
		Failure:             claudeStopFailure,
	},
	ReportsCost: true,
	Headless:    claudeHeadless,
	Allowed:     claudeAllowed,
	Confinement: claudeConfinement,
	transcript:  transcriptFormat{usage: claudeUsage, failure: claudeFailure, subagents: claudeSubagents, call: claudeCall},
}

const claudeHome = "CLAUDE_CONFIG_DIR"

func claudeContinuationCap() int {
	if limit, err := strconv.Atoi(os.Getenv("CLAUDE_CODE_STOP_HOOK_BLOCK_CAP")); err == nil && limit >= 0 {
		return limit
	}
	return 8
}

// claudeStopFailure reads the error's row too, for the event lacks a usage
// limit's reset time.
func claudeStopFailure(name, message, transcript string) Failure {
	failure, found := lastFailure(transcript, claudeFailure)
	if !found && name == "rate_limit" {
		time.Sleep(TranscriptLag)
		failure, _ = lastFailure(transcript, claudeFailure)
	}
	failure.Kind, failure.Detail = claudeKind(name, failure.ResetAt), message
	return failure
}

// claudeKind sorts an error by the name that Claude Code gives it in an event,
// a row or its headless output. Only a reset time tells a usage limit from a
// passing rate limit.
func claudeKind(name string, resetAt time.Time) roles.FailureKind {
	switch name {
	case "rate_limit":
		if !resetAt.IsZero() {
			return roles.UsageLimit
		}
		return roles.Overload
	case "server_error", "overloaded":
		return roles.Overload
	case "authentication_failed", "oauth_org_not_allowed", "verification_required", "cloud_credential_error":
		return roles.SignIn
	case "billing_error", "account_on_hold":
		return roles.Billing
	case "model_not_found":
		return roles.UnknownModel
	case "invalid_request":
		return roles.BadRequest
	}
	return roles.UnknownFailure
}

// diagnoseClaude looks for the setting that turns all hooks off, where the strongest
// file that has it decides, and for the sandbox.
func diagnoseClaude(in Installed) (found []Diagnosis) {
	for _, file := range in.Files {
		var settings struct {
			Disabled *bool `json:"disableAllHooks"`
		}
		switch err := json.Unmarshal(file.JSON, &settings); {
		case err != nil || settings.Disabled == nil:
		case *settings.Disabled:
			found = []Diagnosis{hooksOff(`remove "disableAllHooks" from ` + file.Name)}
		default:
			found = nil
		}
	}
	if sandboxInSettings(in.Dir) {
		found = append(found, Diagnosis{
			Subject: "sandbox", Text: "on, and no check can be run inside it, so each run will wait before its first check",
			Fix: `when it does, run "epicloop approve --unsandboxed" to let checks run with your rights`,
		})
	}
	return found
}
