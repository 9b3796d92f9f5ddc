package proc

// A Tail is a writer that keeps only the last bytes written to it.
type Tail struct {
	size int
	kept []byte
}

// NewTail returns a Tail that keeps size bytes.
func NewTail(size int) *Tail { return &Tail{size: size} }

func (t *Tail) Write(p []byte) (int, error) {
	if len(t.kept) > t.size {
		t.kept = t.kept[:copy(t.kept, t.kept[len(t.kept)-t.size:])]
	}
	t.kept = append(t.kept, p[max(len(p)-t.size, 0):]...)
	return len(p), nil
}

func (t *Tail) String() string { return string(t.kept[max(len(t.kept)-t.size, 0):]) }
