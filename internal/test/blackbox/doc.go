// Package blackbox lets a test use the real binary as a person and a host do:
// through its commands, its hook and its agents' prompts. It imports nothing of
// the program, so a test that is built on it outlives any change inside.
package blackbox
