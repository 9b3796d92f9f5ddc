package roles

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// An APIError is a turn that the model's API could not serve. It costs no try.
type APIError struct {
	Played
	Kind    FailureKind `json:"kind"`
	Host    string      `json:"host"` // as people call it
	Detail  string      `json:"detail,omitempty"`
	Since   time.Time   `json:"since"`
	ResetAt time.Time   `json:"resetAt,omitzero"` // of a usage limit, if it is known
	// LongestWait is how long the driver can sleep. Zero is no limit.
	LongestWait time.Duration `json:"longestWait,omitempty"`
}

// An Outage is a spell of API errors that waiting may cure. It lasts until some
// agent replies. The driver tries the delayed turns again at Until.
type Outage struct {
	Reason string    `json:"reason,omitempty"`
	Since  time.Time `json:"since,omitzero"` // the latest error
	Until  time.Time `json:"until,omitzero"`
	Tries  int       `json:"tries,omitempty"`
}

// mostTries says how often in a row each kind of error is waited out. Forty
// tries are about six hours. A kind that is not listed needs a person.
func (s *State) mostTries(kind FailureKind) int {
	if kind == BadRequest && s.Driver.Headless {
		return patience // a fresh agent has a fresh conversation
	}
	return map[FailureKind]int{Overload: 40, UsageLimit: 40, UnknownFailure: patience}[kind]
}

// apiError is the one policy for API errors, whichever driver met them.
func (m *machine) apiError(e *APIError) {
	t, o := m.Turn(e.Turn), &m.Driver.Outage
	if t != nil {
		m.played(t, e.Played, false)
	}
	if !m.Live() {
		return
	}
	// Turns that run side by side fail together, and that is one try.
	tries, until := o.Tries, o.Until
	if !e.Since.Before(o.Until) || !m.Driver.Headless {
		tries, until = tries+1, e.Since.Add(min(5*time.Second<<min(tries, 10), 10*time.Minute))
	}
	if e.ResetAt.After(m.event.At) {
		until = e.ResetAt.Add(2 * time.Second)
	}
	switch {
	case tries > m.mostTries(e.Kind):
		m.halt(m.incurable(e, tries))
	case e.LongestWait > 0 && until.Sub(m.event.At) > e.LongestWait:
		m.halt(Halt{Cause: HostTrouble, Reason: "the usage limit lasts until " + e.ResetAt.UTC().Format(time.DateTime) + " UTC"})
	case m.Stopping != nil && m.SentTurn() == nil:
		m.end(m.Stopping.Status, m.Stopping.Ending) // a pause does not ask to wait for the API
	default:
		reason := cmp.Or(map[FailureKind]string{Overload: "an overloaded API", UsageLimit: "a usage limit"}[e.Kind], "an API error")
		*o = Outage{Reason: reason, Since: e.Since, Until: until, Tries: tries}
		if t != nil && !m.Driver.Headless {
			t.Sent, t.Delayed = until, true // the session still has the prompt
		}
	}
}

// incurable says why an API error stops the run, and what the person can do.
func (m *machine) incurable(e *APIError, tries int) Halt {
	h := Halt{Cause: HostTrouble, Reason: fmt.Sprintf("%s's API failed %d times in a row", e.Host, tries)}
	switch e.Kind {
	case SignIn:
		h.Reason, h.Remedy = e.Host+" is not signed in", "sign in to "+e.Host
	case Billing:
		h.Reason, h.Remedy = e.Host+" reported a billing error", "settle that"
	case UnknownModel:
		if h.Reason, h.Remedy = e.Host+" cannot use the model", "choose another with /model"; m.Driver.Headless {
			h.Remedy = "name another with --model, --role or the task's Model"
		}
	case BadRequest:
		if h.Reason = "the API refused the request"; !m.Driver.Headless {
			h.Remedy = "if the conversation has grown too long, type /compact (or /clear, and start the epic again with --takeover)"
		}
	}
	h.Reason = strings.TrimSuffix(h.Reason+": "+e.Detail, ": ")
	return h
}
