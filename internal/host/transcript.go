package host

import "time"

// TranscriptLag is ample time for the rows that a host writes after an event.
const TranscriptLag = 500 * time.Millisecond

// A transcriptFormat reads the record that a host keeps of a session: Claude
// Code's transcript or Codex's rollout. Those are lines of JSON that grow while
// they are read and can be very large, so every question is answered from the
// end or from a cursor. Rows that are not understood are skipped.
type transcriptFormat struct {
	usage   usageParser
	failure func(*file) (Failure, bool)
	// subagents passes each subagent's file to advance, with its offset in
	// offsets, and returns the offsets that advance gave back. It is nil if
	// subagents are not counted.
	subagents func(path, offsets string, advance func(file string, from int64) int64) string
	// call reports whether a row holds a tool call of the main agent. Only a
	// host with a ContinuationCap needs it.
	call func(row []byte) bool
}

// A Cursor marks how far a transcript has been read. The zero Cursor is its start.
type Cursor struct {
	Offset int64 `json:"offset,omitempty"`
	// Subagents holds the offsets in the files of Claude Code's subagents. It
	// is text so that cursors can be compared.
	Subagents string `json:"subagents,omitempty"`
}

// Usage counts tokens. No token is in two fields: Input leaves out the cached ones.
type Usage struct {
	Input      int64 `json:"input"`
	Output     int64 `json:"output"`
	CacheRead  int64 `json:"cache_read"`
	CacheWrite int64 `json:"cache_write"`
}

// Total is the number of tokens of all kinds.
func (u Usage) Total() int64 { return u.Input + u.Output + u.CacheRead + u.CacheWrite }

// Plus returns the sum of two counts.
func (u Usage) Plus(v Usage) Usage {
	return Usage{u.Input + v.Input, u.Output + v.Output, u.CacheRead + v.CacheRead, u.CacheWrite + v.CacheWrite}
}

// beyond returns by how much each count of u exceeds that of v.
func (u Usage) beyond(v Usage) Usage {
	return Usage{max(u.Input-v.Input, 0), max(u.Output-v.Output, 0), max(u.CacheRead-v.CacheRead, 0), max(u.CacheWrite-v.CacheWrite, 0)}
}

// TranscriptEnd returns the cursor after all that is in the transcript now. For a file
// that cannot be read, as before a session's first turn, that is the start.
func (h *Host) TranscriptEnd(path string) Cursor {
	cursor := Cursor{Offset: endOf(path)}
	if h.transcript.subagents != nil {
		cursor.Subagents = h.transcript.subagents(path, "", func(file string, _ int64) int64 { return endOf(file) })
	}
	return cursor
}

// UsageSince returns the tokens used after from, and the next call's cursor.
// A transcript that was cut or rewritten counts nothing until it grows again,
// since what is left may have been counted. On an error the cursor is from.
//
// Claude Code's subagents are included; Codex's have rollouts of their own.
func (h *Host) UsageSince(path string, from Cursor) (Usage, Cursor, error) {
	parse := h.transcript.usage
	used, offset, err := readUsage(path, from.Offset, parse)
	if err != nil {
		return Usage{}, from, err
	}
	next := Cursor{Offset: offset}
	if h.transcript.subagents != nil {
		next.Subagents = h.transcript.subagents(path, from.Subagents, func(file string, from int64) int64 {
			more, offset, err := readUsage(file, from, parse)
			if err != nil {
				return from // the next call tries again
			}
			used = used.Plus(more)
			return offset
		})
	}
	return used, next, nil
}

// A usageParser finds in a row the running total of the thing that id names:
// one message of Claude Code's, or the whole of a Codex session.
type usageParser func(row []byte) (id string, total Usage, ok bool)

func readUsage(path string, from int64, parse usageParser) (Usage, int64, error) {
	f, err := open(path)
	if err != nil {
		return Usage{}, 0, err
	}
	defer f.Close()
	if from = f.resume(from); from == f.end {
		return Usage{}, from, f.err
	}
	counted := map[string]Usage{}
	for row := range f.before(from) {
		if id, total, ok := parse(row); ok {
			counted[id] = total
			break
		}
	}
	var used Usage
	for row := range f.after(from) {
		if id, total, ok := parse(row); ok {
			used = used.Plus(total.beyond(counted[id]))
			counted[id] = total
		}
	}
	return used, f.end, f.err
}

// LastFailure returns the API error that ended the session's latest turn. It
// reports false if there was none, the session has gone on since, or the
// transcript cannot be read.
func (h *Host) LastFailure(path string) (Failure, bool) {
	if h.transcript.failure == nil {
		return Failure{}, false
	}
	return lastFailure(path, h.transcript.failure)
}

func lastFailure(path string, find func(*file) (Failure, bool)) (Failure, bool) {
	f, err := open(path)
	if err != nil {
		return Failure{}, false
	}
	defer f.Close()
	return find(f)
}

// CallsSince reports whether the main agent has called a tool after from, which
// resets the count towards Hooks.ContinuationCap. It is only for a host with one.
func (h *Host) CallsSince(path string, from Cursor) (bool, error) {
	f, err := open(path)
	if err != nil {
		return false, err
	}
	defer f.Close()
	for row := range f.after(f.resume(from.Offset)) {
		if h.transcript.call(row) {
			return true, nil
		}
	}
	return false, f.err
}
