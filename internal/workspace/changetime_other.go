//go:build !linux && !darwin && !windows

package workspace

import "io/fs"

func changeTime(info fs.FileInfo) int64 { return info.ModTime().UnixNano() }
