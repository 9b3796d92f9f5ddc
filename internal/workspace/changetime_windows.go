package workspace

import (
	"io/fs"
	"syscall"
)

// changeTime returns when a file was made or last written. A copy keeps its
// original's time of modification, but has its own time of creation.
func changeTime(info fs.FileInfo) int64 {
	return max(info.Sys().(*syscall.Win32FileAttributeData).CreationTime.Nanoseconds(), info.ModTime().UnixNano())
}
