package scan

import (
	"go/build/constraint"
	"path"
	"runtime"
	"slices"
	"strings"
)

// goPlatforms are the systems and architectures that a file's name can end in.
const goPlatforms = "aix android darwin dragonfly freebsd illumos ios js linux netbsd openbsd plan9 solaris wasip1 windows zos " +
	"386 amd64 arm arm64 loong64 mips mips64 mips64le mipsle ppc64 ppc64le riscv64 s390x wasm"

// builds reports whether the checks, run on this machine, compile a Go file.
func builds(d *side, commands []string) bool {
	set := func(tag string) bool {
		switch tag {
		case runtime.GOOS, runtime.GOARCH, "gc", "cgo":
			return true
		case "unix":
			return runtime.GOOS != "windows"
		}
		if minor, ok := strings.CutPrefix(tag, "go1."); ok {
			return len(minor) == 1 || len(minor) == 2 && minor <= "40" // a far-off release is a way to say never
		}
		return slices.ContainsFunc(commands, func(c string) bool {
			_, tags, _ := strings.Cut(c, "-tags")
			return strings.Contains(tags, tag) || tag == "race" && strings.Contains(c, "-race")
		})
	}
	parts := strings.Split(strings.TrimSuffix(path.Base(d.path), "_test.go"), "_")
	if last := parts[len(parts)-1]; len(parts) > 1 && slices.Contains(strings.Fields(goPlatforms), last) && !set(last) {
		return false
	}
	for _, l := range d.lines {
		if strings.HasPrefix(l.text, "package ") {
			break
		}
		if expr, err := constraint.Parse(l.text); err == nil && !expr.Eval(set) {
			return false
		}
	}
	return true
}
