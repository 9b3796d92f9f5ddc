package host

import (
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// claudeTokens is a token count as Claude Code writes it. It converts to a Usage.
type claudeTokens struct {
	Input      int64 `json:"input_tokens"`
	Output     int64 `json:"output_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
}

// claudeModelUsage is a session's token counts, by model.
type claudeModelUsage map[string]struct {
	Input      int64 `json:"inputTokens"`
	Output     int64 `json:"outputTokens"`
	CacheRead  int64 `json:"cacheReadInputTokens"`
	CacheWrite int64 `json:"cacheCreationInputTokens"`
}

func (m claudeModelUsage) sum() (all Usage) {
	for _, used := range m {
		all = all.Plus(Usage(used))
	}
	return all
}

// claudeTotals is the row that Claude Code writes as it exits, and counts on from
// when the session is resumed.
type claudeTotals struct {
	Type   string           `json:"type"`
	USD    float64          `json:"totalCostUSD"`
	Models claudeModelUsage `json:"modelUsage"`
}

func lastTotals(transcript string) claudeTotals {
	if f, err := open(transcript); err == nil {
		defer f.Close()
		for row := range f.before(f.end) {
			if totals, ok := decode[claudeTotals](row, `"cost-state"`); ok && totals.Type == "cost-state" {
				return totals
			}
		}
	}
	return claudeTotals{}
}

// findTranscript returns the path of a session's transcript, or "" if it has none.
func findTranscript(session string) string {
	if session == "" {
		return ""
	}
	projects := filepath.Join(claudeFolder(), "projects")
	entries, _ := os.ReadDir(projects)
	for _, entry := range entries {
		path := filepath.Join(projects, entry.Name(), session+".jsonl")
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return ""
}

// A claudeReply is a row of type "assistant". There is one for each content
// block of a message, and each repeats the message's id and usage.
type claudeReply struct {
	Type        string    `json:"type"`
	Timestamp   time.Time `json:"timestamp"`
	IsSidechain bool      `json:"isSidechain"`
	IsError     bool      `json:"isApiErrorMessage"`
	Error       string    `json:"error"`
	QuotaLimits struct {
		ResetsAt int64 `json:"resetsAt"`
	} `json:"quotaLimits"`
	Message struct {
		ID      string `json:"id"`
		Content []struct {
			Type string `json:"type"`
			Text string `json:"text"`
		} `json:"content"`
		Usage claudeTokens `json:"usage"`
	} `json:"message"`
}

func decodeReply(row []byte) (claudeReply, bool) {
	reply, ok := decode[claudeReply](row, `"assistant"`)
	return reply, ok && reply.Type == "assistant"
}

func claudeUsage(row []byte) (string, Usage, bool) {
	reply, ok := decodeReply(row)
	return reply.Message.ID, Usage(reply.Message.Usage), ok
}

func claudeSubagents(path, offsets string, advance func(file string, from int64) int64) string {
	dir := filepath.Join(strings.TrimSuffix(path, ".jsonl"), "subagents")
	entries, _ := os.ReadDir(dir) // most sessions have none
	known, _ := url.ParseQuery(offsets)
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ".jsonl"); ok {
			from, _ := strconv.ParseInt(known.Get(name), 10, 64)
			known.Set(name, strconv.FormatInt(advance(filepath.Join(dir, entry.Name()), from), 10))
		}
	}
	return known.Encode()
}

func claudeCall(row []byte) bool {
	reply, ok := decodeReply(row)
	for _, block := range reply.Message.Content {
		if ok && !reply.IsSidechain && block.Type == "tool_use" {
			return true
		}
	}
	return false
}

func claudeFailure(f *file) (Failure, bool) {
	type header struct {
		Type string `json:"type"`
	}
	for row := range f.before(f.end) {
		if prompt, ok := decode[header](row, `"user"`); ok && prompt.Type == "user" {
			break
		}
		reply, ok := decodeReply(row)
		if !ok || reply.IsSidechain {
			continue
		}
		if !reply.IsError {
			break
		}
		failure := Failure{At: reply.Timestamp}
		if at := reply.QuotaLimits.ResetsAt; at > 0 {
			failure.ResetAt = time.Unix(at, 0)
		}
		failure.Kind = claudeKind(reply.Error, failure.ResetAt)
		for _, block := range reply.Message.Content {
			failure.Detail += block.Text
		}
		return failure, true
	}
	return Failure{}, false
}
