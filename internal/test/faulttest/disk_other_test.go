//go:build unix && !linux

package faulttest

import "testing"

func inMountNamespace() (code int, ran bool) { return 0, false }

func mountSmallDisk(*testing.T, string) bool { return false }
