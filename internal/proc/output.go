package proc

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"time"
)

// outputs carry a child's streams to writers that are not files. os/exec would
// do that too, but then hides the child's exit until every holder of the pipes
// has gone.
type outputs []*output

type output struct {
	r, w   *os.File
	copied chan error
}

func pipeOutput(cmd *exec.Cmd) (outputs, error) {
	var all outputs
	shared := sameWriter(cmd.Stdout, cmd.Stderr)
	for _, stream := range []*io.Writer{&cmd.Stdout, &cmd.Stderr} {
		dst := *stream
		if _, isFile := dst.(*os.File); isFile || dst == nil {
			continue
		}
		r, w, err := os.Pipe()
		if err != nil {
			all.closeWriters()
			return nil, errors.Join(err, all.drain())
		}
		o := &output{r: r, w: w, copied: make(chan error, 1)}
		go func() { o.copied <- o.copyTo(dst) }()
		all = append(all, o)
		*stream = w
		if shared {
			cmd.Stderr = w
		}
	}
	return all, nil
}

func sameWriter(a, b io.Writer) bool {
	defer func() { _ = recover() }() // a writer's type need not be comparable
	return a == b
}

func (o *output) copyTo(dst io.Writer) error {
	defer o.r.Close()
	_, err := io.Copy(dst, o.r)
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		return err
	}
	// Either an escaped process holds the pipe, or dst is slow and the child's
	// last words are still in it.
	_, err = dst.Write(unread(o.r))
	return err
}

func (all outputs) closeWriters() {
	for _, o := range all {
		o.w.Close()
	}
}

func (all outputs) drain() error {
	var err error
	for _, o := range all {
		// Windows has no deadlines on pipes, but nothing escapes a job there.
		_ = o.r.SetReadDeadline(time.Now().Add(settle))
		err = errors.Join(err, <-o.copied)
	}
	return err
}
