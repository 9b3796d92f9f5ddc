// Package faulttest holds the tests that break the real binary on purpose: they
// kill it, repeat its events, damage its state, fill its disk and overload it.
// TestHookFaults does so in a live session, and TestRunFaults in a headless run
// with three jobs.
//
// A quick slice runs by default. For a long run, or to repeat one epic of it:
//
//	go test ./internal/test/faulttest -run Faults -v -faults 1000 -timeout 2h
//	go test ./internal/test/faulttest -run HookFaults -v -faults 1 -seed 17
//
// The seed fixes the epic and the choice of faults. Where in a step a kill lands
// also depends on the machine's timing.
package faulttest
