package secret

import (
	"bytes"
	"io"
	"math/bits"
	"strings"
)

const redacted = "[redacted]"

// Redact replaces the values of secrets in text, and keeps its lines. It hides
// more than a Detector reports: whatever has a secret's shape, made up or not.
func Redact(text string) string {
	var f finder
	out, _ := f.redact(text, len(text))
	return out
}

// NewRedactor returns a writer that passes on to w what Redact would. It holds
// back only an unfinished line, and at most 128 KiB of that. Close writes the
// rest and leaves w open. It is not safe for concurrent use.
func NewRedactor(w io.Writer) io.WriteCloser { return &redactor{w: w} }

const (
	chunk     = 64 << 10
	lookahead = 2 * maxValue
)

type redactor struct {
	w    io.Writer
	held []byte
	finder
}

func (r *redactor) Write(p []byte) (int, error) {
	for done := 0; done < len(p); {
		part := p[done:min(len(p), done+chunk)]
		limit := 0
		if i := bytes.LastIndexByte(part, '\n'); i >= 0 {
			limit = len(r.held) + i + 1
		}
		r.held = append(r.held, part...)
		if len(r.held)-limit > chunk {
			limit = len(r.held) - lookahead
		}
		if err := r.flush(limit); err != nil {
			return done, err
		}
		done += len(part)
	}
	return len(p), nil
}

func (r *redactor) Close() error { return r.flush(len(r.held)) }

func (r *redactor) flush(limit int) error {
	if limit == 0 {
		return nil
	}
	out, used := r.redact(string(r.held), limit)
	r.held = r.held[:copy(r.held, r.held[used:])]
	_, err := io.WriteString(r.w, out)
	return err
}

// A finder finds secrets in successive parts of one text.
type finder struct {
	patience int  // in a private key: how many more bytes may pass before its next line
	body     bool // a full line of that key has been seen
}

type match struct {
	start, end int
	*shape
}

// redact rewrites text[:used], where used is limit or the end of a secret that spans it.
func (f *finder) redact(text string, limit int) (out string, used int) {
	var b strings.Builder
	from := 0
	used = f.find(text, limit, func(s match) {
		b.WriteString(text[from:s.start])
		b.WriteString(redacted)
		from = s.end
	})
	if from == 0 {
		return text[:used], used
	}
	b.WriteString(text[from:used])
	return b.String(), used
}

// find reports the secrets whose anchors start before limit, in order, and
// returns how far it read.
func (f *finder) find(text string, limit int, found func(match)) int {
	i := 0
	for i < limit {
		if f.patience > 0 {
			i = f.keyPart(text, i, found)
			continue
		}
		var candidates uint64
		i, candidates = nextAnchor(text, i, limit)
		next := min(i+1, limit)
		for ; candidates != 0; candidates &= candidates - 1 {
			s := &shapes[bits.TrailingZeros64(candidates)]
			start, end := s.at(text, i)
			if end == 0 {
				continue
			}
			if s.match == keyHeading {
				*f = finder{patience: 200} // an encrypted key has header lines first
			} else {
				found(match{start, end, s})
			}
			next = end
			break
		}
		i = next
	}
	return i
}

func nextAnchor(text string, i, limit int) (at int, candidates uint64) {
	table := anchors()
	text = text[:min(len(text), limit+2)]
	var w uint32
	for j := i; j < len(text); j++ {
		w = w<<8 | uint32(text[j])
		if c := table[trigram(w)]; c != 0 && j >= i+2 {
			return j - 2, c
		}
	}
	return limit, 0
}

// keyPart takes one step through a private key, whose lines may be quoted,
// indented, escaped or prefixed by a logger. Only base64 is hidden, so a
// heading alone cannot hide the code after it.
func (f *finder) keyPart(text string, i int, found func(match)) int {
	end := span(text, i, maxValue, "+/=")
	switch run := text[i:end]; {
	case strings.HasPrefix(text[i:], "-----END"):
		f.patience = 0
		return i + 1
	case text[i] == '\\' && i+1 < len(text):
		end = i + 2
	case run == "" || run[0] == '+' && (i == 0 || text[i-1] == '\n'): // a diff's sign stays
		end = i + 1
	case len(run) >= 40 || f.body && len(run) >= 4 && endsLine(text[end:]):
		found(match{i, end, &shapes[len(shapes)-1]})
		*f = finder{patience: 120, body: len(run) >= 40}
		return end
	}
	f.patience -= end - i
	return end
}

func endsLine(rest string) bool { return rest == "" || strings.IndexByte("\r\n\\\"'", rest[0]) >= 0 }
