package loop

import "time"

// MostRetries bounds how often in a row a turn is tried again after an API
// error. With Backoff that is about six hours of an outage.
const MostRetries = 40

// Backoff returns how long to wait before a turn is tried again, after this
// many earlier tries: until just past a usage limit's reset if that is known,
// and otherwise from 5 seconds, doubling, up to 10 minutes.
func Backoff(tries int, reset time.Time) time.Duration {
	if left := time.Until(reset); left > 0 {
		return left + 2*time.Second
	}
	return min(5*time.Second<<min(tries, 10), 10*time.Minute)
}
