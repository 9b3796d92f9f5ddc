package host

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
)

const (
	chunkSize = 64 << 10
	// maxRow bounds memory. Longer rows hold images or tool output, and are skipped.
	maxRow = 8 << 20
)

// A file gives the complete rows of a transcript, in either direction. A row
// is valid until the next one. A failed read ends the rows and is kept in err.
type file struct {
	*os.File
	end int64 // after the last newline; the host may still be writing the rest
	err error
}

func open(path string) (*file, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("read the transcript: %w", err)
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("read the transcript: %s is not a file", path)
	}
	f := &file{}
	if f.File, err = os.Open(path); err != nil {
		return nil, fmt.Errorf("read the transcript: %w", err)
	}
	for start := range f.pieces(info.Size()) {
		f.end = start
		break
	}
	return f, nil
}

func endOf(path string) int64 {
	f, err := open(path)
	if err != nil {
		return 0
	}
	defer f.Close()
	return f.end
}

// resume returns offset if a row still starts there, and otherwise the end.
func (f *file) resume(offset int64) int64 {
	var last [1]byte
	if offset == 0 || offset > 0 && offset <= f.end && f.readAt(last[:], offset-1) && last[0] == '\n' {
		return offset
	}
	return f.end
}

func (f *file) readAt(p []byte, offset int64) bool {
	if _, err := f.ReadAt(p, offset); err != nil {
		f.err = fmt.Errorf("read %s: %w", f.Name(), err)
	}
	return f.err == nil
}

// pieces splits the bytes before end at newlines, last piece first. It yields
// each one's offset, and its bytes if they lie within one chunk.
func (f *file) pieces(end int64) iter.Seq2[int64, []byte] {
	return func(yield func(int64, []byte) bool) {
		buf := make([]byte, min(chunkSize, end))
		for base := end; base > 0; {
			chunk := buf[:min(chunkSize, base)]
			whole := base == end
			base -= int64(len(chunk))
			if !f.readAt(chunk, base) {
				return
			}
			var starts []int // found forwards, which is many times faster
			if base == 0 {
				starts = append(starts, 0)
			}
			for at := 0; ; {
				i := bytes.IndexByte(chunk[at:], '\n')
				if i < 0 {
					break
				}
				at += i + 1
				starts = append(starts, at)
			}
			for i := len(starts) - 1; i >= 0; i-- {
				var piece []byte
				if whole {
					piece = chunk[starts[i]:]
				}
				if !yield(base+int64(starts[i]), piece) {
					return
				}
				chunk, whole = chunk[:starts[i]], true
			}
		}
	}
}

// before yields the rows before offset, the latest first.
func (f *file) before(offset int64) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		end := offset
		for start, row := range f.pieces(offset) {
			size := end - start
			end = start
			if size == 0 || size > maxRow {
				continue
			}
			if row == nil {
				if row = make([]byte, size); !f.readAt(row, start) {
					return
				}
			}
			if !yield(row) {
				return
			}
		}
	}
}

// after yields the rows from offset on.
func (f *file) after(offset int64) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		r := bufio.NewReaderSize(io.NewSectionReader(f, offset, f.end-offset), chunkSize)
		var row []byte
		for {
			part, err := r.ReadSlice('\n')
			if len(row) <= maxRow {
				row = append(row, part...)
			}
			switch {
			case errors.Is(err, bufio.ErrBufferFull):
				continue
			case errors.Is(err, io.EOF):
				return
			case err != nil:
				f.err = fmt.Errorf("read %s: %w", f.Name(), err)
				return
			case len(row) <= maxRow && !yield(row):
				return
			}
			row = row[:0]
		}
	}
}

// decode parses row if it holds word, which spares parsing nearly all rows.
func decode[T any](row []byte, word string) (value T, ok bool) {
	ok = bytes.Contains(row, []byte(word)) && json.Unmarshal(row, &value) == nil
	return value, ok
}
