//go:build !linux

package worker

// endMarked does nothing where there is no /proc. On Windows the turn's job
// object has ended every descendant already.
func endMarked(string) {}
