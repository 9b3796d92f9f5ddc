// Package upgradetest proves that what a released epicloop stored still opens,
// and that a run which it began can be finished.
//
// Each file in testdata/format1 is a project and a home as the release of format 1
// left them at one moment of a run. They are never edited. To add a moment, add a
// scene, build that release (commit 1784999), and have it write the fixture:
//
//	go test ./internal/test/upgradetest -run 'Record/NAME' -record /path/to/epicloop
package upgradetest
