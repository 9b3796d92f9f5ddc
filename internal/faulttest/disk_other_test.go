//go:build unix && !linux

package faulttest

import "testing"

func inMountNamespace() (code int, ran bool) { return 0, false }

func mountSmallDisk(*testing.T, string) bool { return false }

// rssUnit is the unit of a process's largest resident size on macOS, in bytes.
const rssUnit = 1
