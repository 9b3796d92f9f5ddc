package workspace

import (
	"io/fs"
	"syscall"
)

// changeTime returns when a file was last written, moved or given another mode.
// Unlike the time of modification, no program can set it back.
func changeTime(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Ctimespec.Nano() }
