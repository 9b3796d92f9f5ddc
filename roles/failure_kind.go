package roles

// A FailureKind sorts the API errors that end a turn by what helps against them.
type FailureKind string

// The kinds of failure.
const (
	Overload       FailureKind = "overload"    // passes by itself after a while
	UsageLimit     FailureKind = "usage-limit" // passes when the limit is reset
	SignIn         FailureKind = "sign-in"
	Billing        FailureKind = "billing"
	UnknownModel   FailureKind = "unknown-model"
	BadRequest     FailureKind = "bad-request" // such as a conversation that has grown too long
	UnknownFailure FailureKind = "unknown"
)
