package epicstate

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"epicloop/internal/host"
	"epicloop/roles"
)

const telemetryFile = "telemetry.jsonl"

// The kinds of telemetry events, with the fields that each sets beside T and Seq.
const (
	RunStarted     = "run_start"           // Text: the mode
	TurnEnded      = "turn"                // Role, Turn, TaskID, Verdict, Seconds, Text (the reply), Spend
	CheckRan       = "check"               // TaskID, Receipt
	TaskStarted    = "task_start"          // TaskID, SprintID, Wave, Model
	TaskEnded      = "task_end"            // TaskID, SprintID, Outcome, RetryCount, Tokens, CostUSD, WallMin, Commit, Text
	GuardrailHit   = "guardrail_triggered" // TaskID, Type, Value
	SprintStarted  = "sprint_start"        // SprintID
	SprintEnded    = "sprint_complete"     // SprintID, TasksCompleted, TasksFailed, TotalCostUSD, GuardrailEvents
	QuestionAsked  = "question"            // TaskID, Text
	MilestoneEnded = "milestone"           // Text: its id
	Logged         = "log"                 // Text
	RunEnded       = "ending"              // State, Type (the cause), Text (the reason)
)

// An Event is one line of telemetry.jsonl. A figure that is not known is absent.
type Event struct {
	T     time.Time `json:"t"`
	Event string    `json:"event"`
	Seq   int       `json:"seq"` // the decision that it belongs to

	TaskID   string        `json:"taskId,omitempty"`
	SprintID string        `json:"sprintId,omitempty"`
	Wave     int           `json:"wave,omitempty"`
	Role     roles.Role    `json:"role,omitempty"`
	Turn     int           `json:"turn,omitempty"`
	Verdict  roles.Verdict `json:"verdict,omitempty"`
	Seconds  float64       `json:"seconds,omitempty"`
	Spend

	Outcome    string  `json:"outcome,omitempty"` // "pass", "fail" or "skip"
	RetryCount *int    `json:"retryCount,omitempty"`
	Tokens     int64   `json:"tokens,omitempty"`
	WallMin    float64 `json:"wallMin,omitempty"`
	Commit     string  `json:"commit,omitempty"`

	TasksCompleted  *int    `json:"tasksCompleted,omitempty"`
	TasksFailed     *int    `json:"tasksFailed,omitempty"`
	TotalCostUSD    float64 `json:"totalCostUSD,omitempty"`
	GuardrailEvents *int    `json:"guardrailEvents,omitempty"`

	Type    string          `json:"type,omitempty"`
	Value   string          `json:"value,omitempty"`
	State   roles.RunStatus `json:"state,omitempty"`
	Receipt *roles.Receipt  `json:"receipt,omitempty"`
	Text    string          `json:"text,omitempty"`
}

// Spend is what a driver knows of the agent's side of a turn.
type Spend struct {
	Host    roles.Host  `json:"host,omitempty"`
	Model   string      `json:"model,omitempty"`
	Usage   *host.Usage `json:"usage,omitempty"`
	CostUSD *float64    `json:"costUSD,omitempty"`
	// Fallback is the model that stood in for the usual one.
	Fallback string `json:"-"`
	// Lane numbers, from 1, the agents that work side by side.
	Lane int `json:"lane,omitempty"`
}

// AppendTelemetry appends the events of one decision.
func (e Epic) AppendTelemetry(events []Event) error {
	if len(events) == 0 {
		return nil
	}
	_, err := appendLines(e, telemetryFile, events)
	return err
}

// DropUnsaved removes the telemetry and the recorded decision that a step wrote
// before it failed to save the record that follows this one.
func (e Epic) DropUnsaved(record *Record) error {
	err := e.dropLines(telemetryFile, record.Seq+1)
	if info, statErr := os.Stat(e.Path(".runtime", decisionsFile)); statErr == nil && info.Size() != record.Recorded {
		err = errors.Join(err, e.dropLines(decisionsFile, record.Seq+1))
	}
	return err
}

// dropLines removes, from the end of a file of .runtime, the lines of one
// decision and any that were cut short.
func (e Epic) dropLines(name string, seq int) error {
	path, err := e.inside(".runtime/" + name)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	keep := size
	for window := int64(16 << 10); keep > 0; {
		tail := make([]byte, min(window, keep))
		if _, err := file.ReadAt(tail, keep-int64(len(tail))); err != nil {
			return err
		}
		start := bytes.LastIndexByte(tail[:len(tail)-1], '\n') + 1
		if start == 0 && window < keep {
			window *= 4
			continue
		}
		var line struct{ Seq int }
		if json.Unmarshal(tail[start:], &line) == nil && line.Seq != seq {
			break
		}
		keep -= int64(len(tail) - start)
	}
	if keep == size {
		return nil
	}
	return file.Truncate(keep)
}

// ReadTelemetry calls visit with each event, oldest first.
func (e Epic) ReadTelemetry(visit func(Event)) error { return readLines(e, telemetryFile, visit) }

// appendLines adds lines of JSON to a file of .runtime, and returns its new size.
func appendLines[T any](e Epic, name string, values []T) (size int64, err error) {
	path, err := e.Runtime(name)
	if err != nil {
		return 0, err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if size, err = file.Seek(0, io.SeekEnd); err != nil {
		return 0, err
	}
	var lines bytes.Buffer
	// A full disk may have cut the last line short.
	if last := []byte{'\n'}; size > 0 {
		if _, _ = file.ReadAt(last, size-1); last[0] != '\n' {
			lines.WriteByte('\n')
		}
	}
	enc := json.NewEncoder(&lines)
	enc.SetEscapeHTML(false)
	for _, value := range values {
		if err := enc.Encode(value); err != nil {
			return 0, err
		}
	}
	n, err := file.Write(lines.Bytes())
	return size + int64(n), err
}

// readLines reads a file of .runtime, which may be absent, and passes over
// lines that were cut short.
func readLines[T any](e Epic, name string, visit func(T)) error {
	file, err := os.Open(e.Path(".runtime", name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(make([]byte, 64<<10), 1<<30)
	for lines.Scan() {
		var value T
		if json.Unmarshal(lines.Bytes(), &value) == nil {
			visit(value)
		}
	}
	return lines.Err()
}
