package host

import (
	"time"

	"epicloop/roles"
)

// A Failure is an API error that ended a turn, live or headless.
type Failure struct {
	Kind    roles.FailureKind
	ResetAt time.Time // when a usage limit lifts; zero if the host did not say
	At      time.Time // when it happened; zero unless a transcript recorded it
	Detail  string    // in the host's words
}

// httpKind sorts an API error by its HTTP status, which is 0 if no server answered.
func httpKind(status int) roles.FailureKind {
	switch {
	case status == 400:
		return roles.BadRequest
	case status == 401 || status == 403:
		return roles.SignIn
	case status == 402:
		return roles.Billing
	case status == 0 || status == 408 || status == 429 || status >= 500:
		return roles.Overload
	}
	return roles.UnknownFailure
}
