package ahead

import "testing"

func TestRunsOnceWithoutBeingWaitedFor(t *testing.T) {
	calls := make(chan bool, 2)
	wait := Start(func() (int, error) { calls <- true; return 7, nil })
	<-calls
	if n, err := wait(); n != 7 || err != nil || len(calls) > 0 {
		t.Errorf("got %d, %v, after %d more calls", n, err, len(calls))
	}
}

func TestPanicReachesTheWaiter(t *testing.T) {
	begun := make(chan bool)
	wait := Start(func() (int, error) { close(begun); panic("broken") })
	<-begun
	defer func() {
		if p := recover(); p != "broken" {
			t.Errorf("recovered %v", p)
		}
	}()
	_, _ = wait()
}
