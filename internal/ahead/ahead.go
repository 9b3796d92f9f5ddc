// Package ahead does work in the background whose result is needed later.
package ahead

import "sync"

// Start calls f in the background, and returns a function that waits for its
// results. If f panics, so does that function: a panic in the background would
// end the hook before it could tell the user.
func Start[T any](f func() (T, error)) func() (T, error) {
	wait := sync.OnceValues(f)
	go func() {
		defer func() { _ = recover() }()
		_, _ = wait()
	}()
	return wait
}
