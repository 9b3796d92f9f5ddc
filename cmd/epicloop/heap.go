package main

import (
	"os"
	"runtime"
	"runtime/debug"
)

// putOffCollection lets the heap reach 28 MB, where Go would have 4, before
// garbage is first collected. Most commands are over by then. One that is not
// goes on with Go's own pace, so a large input needs no more memory than it would.
// More would take a hook with a noisy check past its promised 50 MB.
func putOffCollection() {
	if os.Getenv("GOGC") != "" {
		return
	}
	usual := debug.SetGCPercent(700)
	// The object is garbage from the start. It is a pointer, since the runtime
	// may never clean up a tiny object that has none.
	runtime.AddCleanup(new(*byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
}
