package page

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"epicloop/epicstate"
	"epicloop/roles"
)

func TestTimelineOverlapsLanesAndLeavesOutIdleTime(t *testing.T) {
	at := func(seconds int64) time.Time { return time.Unix(1_800_000_000+seconds, 0) }
	turn := func(ends int64, role roles.Role, seconds float64, lane int) epicstate.Event {
		return epicstate.Event{T: at(ends), Event: epicstate.TurnEnded, Role: role, Seconds: seconds, Spend: epicstate.Spend{Lane: lane}}
	}
	spans := spansOf([]epicstate.Event{
		turn(20, roles.Engineer, 19, 2),
		turn(30, roles.Engineer, 30, 1),
		turn(7230, roles.Engineer, 10, 0), // after a usage limit; its check is part of the same decision
		{T: at(7230), Event: epicstate.CheckRan, Receipt: &roles.Receipt{Seconds: 5}},
	})
	length, breaks := closeGaps(spans)
	var got []string
	for _, s := range spans {
		got = append(got, fmt.Sprint(s.lane, " at ", s.offset))
	}
	if want := []string{"lane 1 at 0", "lane 2 at 1", "engineer at 30", "checks at 40"}; !slices.Equal(got, want) || length != 45 || len(breaks) != 1 {
		t.Errorf("got %q, %v seconds, %d breaks", got, length, len(breaks))
	}
}
