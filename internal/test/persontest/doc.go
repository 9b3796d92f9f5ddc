// Package persontest has a person work beside a run of the real binary, in seeded
// histories, and holds epicloop to these promises:
//
//   - Each version that the person saved or staged is still there, is in a commit,
//     or comes back, bytes and mode, by a command that "epicloop restore" prints.
//   - A file that is plainly the person's is never moved or committed, and is put
//     back if an engineer discards it.
//   - No commit is undone, and each task's commit holds bytes that a check saw.
//
// A version is not owed if the person replaced it, or if an engineer did while it
// could not be told from the engineer's own work: it was saved in that engineer's
// turn, and no techlead has said "leave" since.
//
// A quick slice runs by default. For a long run, or to repeat one history:
//
//	go test ./internal/test/persontest -histories 2000 -timeout 2h
//	go test ./internal/test/persontest -histories 1 -seed 17 -v
//
// The person acts, and kills land, while epicloop waits for a check, a commit hook
// or git. So a seed gives the same history again, if epicloop makes its calls in
// the same order.
package persontest
