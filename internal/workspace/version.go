package workspace

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"epicloop/internal/git"
)

// A version is what a path held at one time. The zero version is no file.
type version struct {
	// Git is what a commit would hold, after git's filters. It is zero for a file
	// that git ignores.
	Git git.File `json:"git,omitzero"`
	// Raw is the id that the bytes on disk would have as a blob. Where it differs
	// from Git.ID, the bytes are in the store. It starts with unreadMark if they
	// were not read.
	Raw  string      `json:"raw,omitempty"`
	Mode fs.FileMode `json:"mode,omitempty"`
}

// keptModes are the bits of a file's mode that are part of its version.
const keptModes = fs.ModePerm | fs.ModeSymlink

// unreadMark starts the Raw of a file that is watched by its size and time. Alone
// it stands for a file that is known only through git.
const unreadMark = "*"

func throughGit(f git.File) version {
	if !f.Exists() {
		return version{}
	}
	return version{Git: f, Raw: unreadMark}
}

func (v version) onDisk() bool { return v.Raw != "" }

func (v version) read() bool { return v.onDisk() && !strings.HasPrefix(v.Raw, unreadMark) }

// filtered reports whether a file has bytes on disk that git would not keep as they are.
func (v version) filtered() bool { return v.read() && v.Raw != v.Git.ID }

// sameBytes reports whether two versions are one file on disk, as far as is known.
func (v version) sameBytes(other version) bool {
	if v.Raw == unreadMark || other.Raw == unreadMark {
		return v.Git == other.Git
	}
	return v.Raw == other.Raw && v.Mode == other.Mode
}

func (v version) same(other version) bool { return v.Git == other.Git && v.sameBytes(other) }

// A stamp is what shows that a file may have changed. Times are in nanoseconds.
type stamp struct{ size, written, changed int64 }

// unsteady is the stamp of a file that changed while it was read. No file has it.
func unsteady() stamp { return stamp{size: -1} }

func stampOf(info fs.FileInfo) stamp {
	return stamp{info.Size(), info.ModTime().UnixNano(), changeTime(info)}
}

// gitMode is the mode that git gives a file, where the disk keeps modes.
func gitMode(mode fs.FileMode) string {
	switch {
	case mode&fs.ModeSymlink != 0:
		return "120000"
	case mode&0o100 != 0:
		return "100755"
	}
	return "100644"
}

// An objectFormat is the repository's hash function: "sha1" or "sha256".
type objectFormat string

// hash returns the blob id of a file's bytes, or of a link's target, and writes
// those bytes to out.
func (f objectFormat) hash(path string, out io.Writer) (string, error) {
	var content io.Reader
	var size int64
	if target, err := os.Readlink(path); err == nil {
		content, size = strings.NewReader(filepath.ToSlash(target)), int64(len(target))
	} else {
		file, err := os.Open(path)
		if err != nil {
			return "", err
		}
		defer file.Close()
		info, err := file.Stat()
		if err != nil {
			return "", err
		}
		content, size = file, info.Size()
	}
	var sum hash.Hash
	if sum = sha1.New(); f == "sha256" {
		sum = sha256.New()
	}
	fmt.Fprintf(sum, "blob %d\x00", size)
	_, err := io.Copy(io.MultiWriter(sum, out), io.LimitReader(content, size))
	return hex.EncodeToString(sum.Sum(nil)), err
}

// A name is a path from the root that survives JSON even if it is not UTF-8.
type name string

// MarshalText escapes the path as Go does.
func (n name) MarshalText() ([]byte, error) {
	quoted := strconv.Quote(string(n))
	return []byte(quoted[1 : len(quoted)-1]), nil
}

// UnmarshalText undoes MarshalText.
func (n *name) UnmarshalText(text []byte) error {
	path, err := strconv.Unquote(`"` + string(text) + `"`)
	*n = name(path)
	return err
}
