// Package looptest plays random epics through the real hook and the real runner, in
// this process and on real repositories. The agents lie and clash, and a person
// steers in the middle of their turns. For a longer run, or to repeat one epic:
//
//	go test ./internal/test/looptest -seeds 200
//	go test ./internal/test/looptest -first 17 -seeds 1 -v
package looptest
