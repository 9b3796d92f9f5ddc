// Package roles is the state machine of an epic: who speaks next, what must be
// true before a task is done, and when a run ends. It is pure. It reads no
// disk, clock or environment, so both drivers share it and any recorded
// decision can be made again.
package roles
