package report

import (
	"encoding/json"
	"time"

	"epicloop/roles"
)

// A Result is the result file of a headless run, in the shape that EPCI's
// implement-auto writes. What is not known is null.
type Result struct {
	Schema    string    `json:"$schema"`
	Version   int       `json:"version"`
	Timestamp time.Time `json:"timestamp"`
	// Status is SUCCESS, PARTIAL or FAILED, and null for a run that is under
	// way, paused or waiting; State tells those apart.
	Status     Text            `json:"status"`
	ExitReason Text            `json:"exit_reason"`
	State      roles.RunStatus `json:"state"`
	Reason     Text            `json:"reason"`
	Next       Text            `json:"next"`
	FeatureDoc Text            `json:"feature_doc"`

	Feature  ResultFeature   `json:"feature"`
	Phases   ResultPhases    `json:"phases"`
	Plan     ResultPlan      `json:"plan"`
	Metrics  ResultMetrics   `json:"metrics"`
	Checks   ResultChecks    `json:"checks"`
	Errors   []ResultError   `json:"errors"`
	Warnings []ResultWarning `json:"warnings"`
	// Publish is for the caller, through SetPublish.
	Publish *Publish `json:"publish"`
}

// A Text is a string that is null in JSON when it is empty.
type Text string

// MarshalJSON implements json.Marshaler.
func (t Text) MarshalJSON() ([]byte, error) {
	if t == "" {
		return []byte("null"), nil
	}
	return json.Marshal(string(t))
}

// How a run or one of its components ended. Only a component can be skipped or pending.
const (
	OutcomeSuccess = "SUCCESS"
	OutcomePartial = "PARTIAL"
	OutcomeFailed  = "FAILED"
	OutcomeSkipped = "SKIPPED"
	OutcomePending = "pending"
)

// ResultFeature names what was built.
type ResultFeature struct {
	Slug       string `json:"slug"`
	Branch     Text   `json:"branch"`
	SpecSource Text   `json:"spec_source"`
	Complexity Text   `json:"complexity"`
	// WorktreeEnabled is true if the run is in a linked worktree.
	WorktreeEnabled bool `json:"worktree_enabled"`
}

// ResultPhases sorts the steps init, explore, plan, code, review, document,
// finish and publish. One that has not been reached is in no list.
type ResultPhases struct {
	Completed   []string          `json:"completed"`
	Failed      []string          `json:"failed"`
	Current     Text              `json:"current"`
	Skipped     []string          `json:"skipped"`
	SkipReasons map[string]string `json:"skip_reasons"`
}

// ResultPlan lists the tasks, which EPCI calls components.
type ResultPlan struct {
	TotalComponents  int         `json:"total_components"`
	PlannerUsed      bool        `json:"planner_used"`
	ValidatorVerdict Text        `json:"validator_verdict"` // APPROVED or NEEDS_REVISION
	Components       []Component `json:"components"`
}

// A Component is a task.
type Component struct {
	ID         string `json:"id"`
	Name       string `json:"name"`
	File       Text   `json:"file"` // the first path that it changed
	Status     string `json:"status"`
	Verified   bool   `json:"verified"`
	Proof      Text   `json:"proof"`
	TestsAdded int    `json:"tests_added"`
	Retries    int    `json:"retries"`
	Error      Text   `json:"error"`
}

// ResultMetrics sums up the done tasks. The counts of tests are those of the latest
// checks, and null if none of them gave results for each test.
type ResultMetrics struct {
	FilesCreated  int      `json:"files_created"`
	FilesModified int      `json:"files_modified"`
	FilesDeleted  int      `json:"files_deleted"`
	TestsAdded    int      `json:"tests_added"`
	TestsPassing  *int     `json:"tests_passing"`
	TestsFailing  *int     `json:"tests_failing"`
	Turns         int      `json:"turns"`
	Seconds       float64  `json:"seconds"`
	Tokens        *int64   `json:"tokens"`
	CostUSD       *float64 `json:"cost_usd"` // only what hosts reported
}

// ResultChecks holds the checks, the scan and the reviews.
type ResultChecks struct {
	Tests          TestsCheck  `json:"tests"`
	SelfReview     ScanCheck   `json:"self_review"`
	PlanReview     ReviewCheck `json:"plan_review"`
	DeepReview     ReviewCheck `json:"deep_review"` // the reviewer named code
	SecurityReview ReviewCheck `json:"security_review"`
	QAReview       ReviewCheck `json:"qa_review"`
	// OtherReviews are those of a project's own reviewers.
	OtherReviews []ReviewCheck `json:"other_reviews"`
}

// TestsCheck is the latest run of the checks.
type TestsCheck struct {
	Status   string          `json:"status"` // pass, fail or skip
	Commands []roles.Receipt `json:"commands"`
}

// ScanCheck is what the scan found in the done tasks.
type ScanCheck struct {
	Status   string        `json:"status"` // pass, warn, or skip if no task was scanned
	Findings []ScanFinding `json:"findings"`
}

// A ScanFinding is a finding in a done task.
type ScanFinding struct {
	CheckID   string `json:"check_id"`
	Component string `json:"component"`
	Severity  string `json:"severity"` // "error" for one that had to be waived, else "warning"
	Message   string `json:"message"`
	File      Text   `json:"file"`
	Line      *int   `json:"line"`
	Waived    Text   `json:"waived"`
}

// A ReviewCheck is one reviewer's latest answer.
type ReviewCheck struct {
	Reviewer      string         `json:"reviewer"`
	Status        Text           `json:"status"` // pass, fail or skip; null while it is still to come
	Verdict       Text           `json:"verdict"`
	SkippedReason Text           `json:"skipped_reason"`
	FindingsCount int            `json:"findings_count"`
	CriticalCount int            `json:"critical_count"`
	Findings      []roles.Remark `json:"findings"`
}

// A ResultError is something that went wrong.
type ResultError struct {
	Phase     string `json:"phase"`
	Component Text   `json:"component"`
	Message   string `json:"message"`
	Severity  string `json:"severity"` // critical or error
}

// A ResultWarning is something to know that stopped nothing.
type ResultWarning struct {
	Phase   string `json:"phase"`
	Message string `json:"message"`
}

// Publish is what became of the branch and its pull request.
type Publish struct {
	Pushed           bool `json:"pushed"`
	PushError        Text `json:"push_error"`
	PRURL            Text `json:"pr_url"`
	PRDraft          bool `json:"pr_draft"`
	PRError          Text `json:"pr_error"`
	AutoMergeEnabled bool `json:"auto_merge_enabled"`
	Merged           bool `json:"merged"`
	MergeError       Text `json:"merge_error"`
	WorktreeCleaned  bool `json:"worktree_cleaned"`
	Skipped          bool `json:"skipped"`
}
