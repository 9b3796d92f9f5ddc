package host

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"epicloop/roles"
)

// codexTokens is a token count as Codex writes it, with cached tokens inside the input.
type codexTokens struct {
	Input      int64 `json:"input_tokens"`
	Output     int64 `json:"output_tokens"`
	CacheRead  int64 `json:"cached_input_tokens"`
	CacheWrite int64 `json:"cache_write_input_tokens"`
}

// Usage takes the cached tokens out of the input.
func (c codexTokens) Usage() Usage {
	c.Input = max(c.Input-c.CacheRead-c.CacheWrite, 0)
	return Usage(c)
}

type codexRow struct {
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Payload   struct {
		Type string `json:"type"`
		Info *struct {
			Total codexTokens `json:"total_token_usage"`
		} `json:"info"`
		RateLimits struct {
			Primary   codexWindow `json:"primary"`
			Secondary codexWindow `json:"secondary"`
		} `json:"rate_limits"`
		Error *struct {
			Message string          `json:"message"`
			Info    json.RawMessage `json:"codex_error_info"`
		} `json:"error"`
		Model   string `json:"model"`
		Sandbox struct {
			Type string `json:"type"`
		} `json:"sandbox_policy"`
		Profile struct {
			ID string `json:"id"`
		} `json:"active_permission_profile"`
	} `json:"payload"`
}

type codexWindow struct {
	UsedPercent float64 `json:"used_percent"`
	ResetsAt    int64   `json:"resets_at"`
}

func codexUsage(row []byte) (string, Usage, bool) {
	event, ok := decode[codexRow](row, `"token_count"`)
	if !ok || event.Payload.Type != "token_count" || event.Payload.Info == nil {
		return "", Usage{}, false
	}
	return "", event.Payload.Info.Total.Usage(), true
}

// findRollout returns the path of a Codex session's rollout, or "" if it has none.
func findRollout(session string) string {
	if session == "" {
		return ""
	}
	home := os.Getenv(codexHome)
	if home == "" {
		home, _ = os.UserHomeDir()
		home = filepath.Join(home, ".codex")
	}
	days, _ := fs.Glob(os.DirFS(home), "sessions/*/*/*")
	for _, day := range slices.Backward(days) {
		entries, _ := os.ReadDir(filepath.Join(home, day))
		for _, entry := range entries {
			if strings.HasSuffix(entry.Name(), "-"+session+".jsonl") {
				return filepath.Join(home, day, entry.Name())
			}
		}
	}
	return ""
}

func latestTurn(path string) (codexRow, error) {
	f, err := open(path)
	if err != nil {
		return codexRow{}, err
	}
	defer f.Close()
	for row := range f.before(f.end) {
		// A turn that is only partly understood must not give way to an older one.
		if turn, _ := decode[codexRow](row, `turn_context"`); turn.Type == "turn_context" {
			return turn, nil
		}
	}
	if f.err != nil {
		return codexRow{}, f.err
	}
	return codexRow{}, fmt.Errorf("%s records no turn", path)
}

func codexFailure(f *file) (failure Failure, found bool) {
	for row := range f.before(f.end) {
		event, ok := decode[codexRow](row, `"event_msg"`)
		if !ok || event.Type != "event_msg" {
			continue
		}
		switch p := event.Payload; p.Type {
		case "task_started", "turn_aborted":
			return failure, found
		case "task_complete":
			if found || p.Error == nil {
				return failure, found
			}
			found = true
			failure = Failure{Kind: codexKind(p.Error.Info, p.Error.Message), At: event.Timestamp, Detail: p.Error.Message}
			if failure.Kind != roles.UsageLimit {
				return failure, true
			}
		case "token_count":
			if found {
				failure.ResetAt = resetOf(p.RateLimits.Primary, p.RateLimits.Secondary)
			}
			return failure, found
		}
	}
	return failure, found
}

// resetOf returns when every exhausted window has reset.
func resetOf(windows ...codexWindow) (at time.Time) {
	for _, w := range windows {
		if reset := time.Unix(w.ResetsAt, 0); w.UsedPercent >= 100 && w.ResetsAt > 0 && reset.After(at) {
			at = reset
		}
	}
	return at
}

// codexKind sorts a codex_error_info, which is a name, or an object that maps
// a name to an HTTP status.
func codexKind(info json.RawMessage, message string) roles.FailureKind {
	var detailed map[string]struct {
		Status int `json:"http_status_code"`
	}
	if json.Unmarshal(info, &detailed) == nil {
		for _, detail := range detailed {
			return codexRefusal(httpKind(detail.Status), message)
		}
	}
	switch strings.Trim(string(info), `"`) {
	case "usage_limit_exceeded":
		// An account without credit has the same code, and never resets.
		if strings.HasPrefix(message, "Quota exceeded") {
			return roles.Billing
		}
		return roles.UsageLimit
	case "rate_limit_exceeded", "server_overloaded", "internal_server_error":
		return roles.Overload
	case "unauthorized":
		return roles.SignIn
	case "bad_request", "context_window_exceeded":
		return codexRefusal(roles.BadRequest, message)
	}
	return codexRefusal(roles.UnknownFailure, message)
}

// codexRefusal narrows a vague kind by the message. Codex has no code for a
// model that does not exist, and passes on the API's words.
func codexRefusal(kind roles.FailureKind, message string) roles.FailureKind {
	if (kind == roles.BadRequest || kind == roles.UnknownFailure) && strings.Contains(message, "model") &&
		(strings.Contains(message, "does not exist") || strings.Contains(message, "model is not supported")) {
		return roles.UnknownModel
	}
	return kind
}
