package host

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"epicloop/roles"
)

// claudeOutput follows "claude -p --output-format stream-json".
type claudeOutput struct {
	so Result // so far
	// errorName is Claude Code's name for the main agent's latest API error.
	errorName string
	resetAt   time.Time
	// messages stand in for the total of a turn that is cut short.
	messages map[string]Usage
	// earlier is what a resumed session had used, which its results count again.
	earlier claudeTotals
}

type claudeEvent struct {
	Type    string `json:"type"`
	Subtype string `json:"subtype"`
	Error   string `json:"error"`
	Parent  string `json:"parent_tool_use_id"`
	Message struct {
		ID      string       `json:"id"`
		Model   string       `json:"model"`
		Usage   claudeTokens `json:"usage"`
		Content []struct {
			Text  string      `json:"text"`
			Name  string      `json:"name"`
			Input claudeInput `json:"input"`
		} `json:"content"`
	} `json:"message"`
	Limit struct {
		Status   string `json:"status"`
		ResetsAt int64  `json:"resetsAt"`
	} `json:"rate_limit_info"`

	IsError    bool             `json:"is_error"`
	Status     int              `json:"api_error_status"`
	Model      string           `json:"model"` // of system/init
	Result     string           `json:"result"`
	Errors     []string         `json:"errors"`
	USD        *float64         `json:"total_cost_usd"`
	ModelUsage claudeModelUsage `json:"modelUsage"`
	Session    string           `json:"session_id"`
	Origin     json.RawMessage  `json:"origin"` // what prompted a result
	Denials    []struct {
		Tool  string      `json:"tool_name"`
		Input claudeInput `json:"tool_input"`
	} `json:"permission_denials"`
}

type claudeInput struct {
	Command string `json:"command"`
	Path    string `json:"file_path"`
}

func (in claudeInput) call(tool string) string {
	if subject := cmp.Or(in.Command, in.Path); subject != "" {
		return tool + "(" + subject + ")"
	}
	return tool
}

func claudeHeadless(r Turn) ([]string, Parser, error) {
	args := []string{"-p", "--output-format=stream-json", "--verbose", "--system-prompt=" + r.instructions()}
	if r.Opinion {
		// Unlike --bare, safe mode keeps a subscription's sign-in.
		args = append(args, "--safe-mode", "--tools=", "--permission-mode=dontAsk", "--no-session-persistence")
	} else {
		args = append(args, claudePermissions(r)...)
	}
	if r.Model != "" {
		args = append(args, "--model="+r.Model)
	}
	if r.Effort != "" {
		args = append(args, "--effort="+r.Effort)
	}
	if r.MaxUSD > 0 {
		args = append(args, "--max-budget-usd="+strconv.FormatFloat(r.MaxUSD, 'f', -1, 64))
	}
	output := &claudeOutput{messages: map[string]Usage{}}
	if transcript := findTranscript(r.Resume); transcript != "" {
		output.earlier = lastTotals(transcript)
		args = append(args, "--resume="+r.Resume)
	}
	return args, output, nil
}

func (c *claudeOutput) Line(line []byte) (activity string, concluded bool) {
	var e claudeEvent
	_ = json.Unmarshal(line, &e) // a field of another type is left out, and the rest is read
	switch e.Type {
	case "system":
		if e.Subtype == "init" {
			c.so.Model, c.so.Session = cmp.Or(c.so.Model, e.Model), e.Session
		}
		if e.Subtype == "api_retry" {
			return "retrying after an API error: " + e.Error, false
		}
	case "rate_limit_event":
		c.resetAt = time.Time{}
		if e.Limit.Status == "rejected" && e.Limit.ResetsAt > 0 {
			c.resetAt = time.Unix(e.Limit.ResetsAt, 0)
		}
	case "assistant":
		c.messages[e.Message.ID] = Usage(e.Message.Usage)
		if e.Parent == "" {
			if c.errorName = e.Error; e.Error == "" {
				c.so.Model = cmp.Or(e.Message.Model, c.so.Model)
			}
		}
		for _, block := range e.Message.Content {
			activity = cmp.Or(block.Input.call(block.Name), block.Text, activity)
		}
	case "result":
		// The notice of a background task can get a result of its own, with no words,
		// while the agent is still at work on its prompt.
		if e.Result == "" && !e.IsError && bytes.Contains(e.Origin, []byte(`"task-notification"`)) {
			break
		}
		c.conclude(e)
		return "", true
	}
	return activity, false
}

// conclude takes in a result. There are several in a row if background work
// woke the agent again: the totals are cumulative, the denials are not.
func (c *claudeOutput) conclude(e claudeEvent) {
	r := Result{Model: c.so.Model, Session: c.so.Session, Denied: c.so.Denied, Detail: cmp.Or(e.Result, strings.Join(e.Errors, "; "), e.Subtype)}
	r.Usage = e.ModelUsage.sum().beyond(c.earlier.Models.sum())
	if e.USD != nil {
		cost := max(*e.USD-c.earlier.USD, 0)
		r.USD = &cost
	}
	for _, denial := range e.Denials {
		if call := denial.Input.call(denial.Tool); !slices.Contains(r.Denied, call) {
			r.Denied = append(r.Denied, call)
		}
	}
	errorName := cmp.Or(c.errorName, nameOfStatus(e.Status))
	switch {
	case e.Subtype == "success" && !e.IsError:
		r.Outcome, r.Message, r.Detail = Finished, e.Result, ""
	case e.Subtype == "error_max_turns" || e.Subtype == "error_max_budget_usd":
		r.Outcome = OverBudget
	case errorName == "":
		r.Outcome = Crashed
	default:
		r.Outcome, r.Failure = Failed, Failure{Kind: claudeKind(errorName, c.resetAt), Detail: r.Detail}
		if r.Failure.Kind == roles.UsageLimit {
			r.Failure.ResetAt = c.resetAt
		}
	}
	c.so = r
}

// nameOfStatus is the name that Claude Code gives an HTTP status, for a result
// that no message has named.
func nameOfStatus(status int) string {
	if status >= 500 {
		return "server_error"
	}
	return map[int]string{400: "invalid_request", 401: "authentication_failed", 402: "billing_error", 404: "model_not_found", 429: "rate_limit"}[status]
}

func (c *claudeOutput) Result() Result {
	r := c.so
	r.Confined, _ = sandboxInTranscript(findTranscript(r.Session), 0)
	if r.Outcome == "" {
		for _, used := range c.messages {
			r.Usage = r.Usage.Plus(used)
		}
	}
	return r
}
