package git

import (
	"bufio"
	"errors"
	"io"
	"strings"
)

// longestPatchLine is how much of a line ReadPatches passes on.
const longestPatchLine = 64 << 10

// ReadPatches calls visit with each line, less its end, of the diffs of many changes,
// for which it starts git once. A change is a commit's full id, or those of two trees
// with a space between. The paths that the skip globs match are left out.
func (r Repo) ReadPatches(changes, skip []string, visit func(change int, line string)) error {
	if len(changes) == 0 {
		return nil
	}
	// git repeats each change on a line of its own, which no line of a diff can equal.
	index := make(map[string]int, len(changes))
	for i, change := range changes {
		index[change] = i
	}
	from, to := io.Pipe()
	c := r.diffTree(skip, "--stdin", "--root", "-p", "-M", "-U3", "--no-color")
	c.stdin, c.stdout = strings.Join(changes, "\n")+"\n", to
	go func() {
		_, err := r.run(c)
		to.CloseWithError(err)
	}()
	lines, change, inLongLine := bufio.NewReaderSize(from, longestPatchLine), 0, false
	for {
		line, more, err := lines.ReadLine()
		switch next, begins := index[string(line)]; {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case inLongLine:
		case begins:
			change = next
		default:
			visit(change, string(line))
		}
		inLongLine = more
	}
}
