package roles

import (
	"testing"
	"time"
)

// fail ends a turn with an API error.
func (w *world) fail(t *Turn, e APIError) {
	w.t.Helper()
	e.Turn, e.Host, e.Since = t.Number, "Host", w.now
	w.must(Event{APIError: &e, Driven: true})
}

func TestOutages(t *testing.T) {
	var stories []story
	for _, slots := range []int{0, 1} {
		stories = append(stories, []story{
			{rule: "an overload is waited out ever longer, at no cost, until a reply ends it", tasks: "T1", slots: slots, play: func(w *world) {
				w.judge("")
				for _, wait := range []string{"5s", "10s", "20s"} {
					w.fail(w.turn(), APIError{Kind: Overload})
					w.equal(w.turn().Sent.Sub(w.now), wait)
					w.now = w.turn().Sent
				}
				w.equal([]int{w.Spent.Used.Turns, w.Attempts[0].Tries, int(w.Spent.Used.Seconds)}, "[1 0 0]")
				w.build(tree{})
				w.equal(w.Driver.Outage.Tries, "0")
			}},
			{rule: "no outage is waited out for ever", tasks: "T1", slots: slots, play: func(w *world) {
				for range 41 {
					w.want("techlead")
					w.now = w.turn().Sent
					w.fail(w.turn(), APIError{Kind: Overload})
				}
				w.want("paused host_error")
			}},
			{rule: "a usage limit is waited out until its reset, if the driver can", tasks: "T1", slots: slots, play: func(w *world) {
				w.fail(w.turn(), APIError{Kind: UsageLimit, ResetAt: w.now.Add(time.Hour)})
				w.equal(w.turn().Sent.Sub(w.now), "1h0m2s")
				w.fail(w.turn(), APIError{Kind: UsageLimit, ResetAt: w.now.Add(9 * time.Hour), LongestWait: time.Hour})
				w.holds(w.Ending.Reason, "lasts until 2030-01-01 09:00:00")
			}},
			{rule: "what needs a person pauses at once", tasks: "T1", slots: slots, play: func(w *world) {
				w.fail(w.turn(), APIError{Kind: SignIn})
				w.holds(w.Ending.NextStep, "sign in to Host")
			}},
			{rule: "a pause does not wait for the API", tasks: "T1", slots: slots, play: func(w *world) {
				w.fail(w.turn(), APIError{Kind: Overload})
				w.act(PauseAct, "")
				w.want("paused user_paused")
			}},
		}...)
	}
	tell(t, append(stories, story{rule: "turns that fail together are one try", tasks: "T1 wave=1; T2 wave=1", slots: 2, play: func(w *world) {
		w.want("techlead, techlead")
		w.fail(w.Turns[0], APIError{Kind: Overload})
		w.fail(w.Turns[1], APIError{Kind: Overload})
		w.equal([]any{w.Driver.Outage.Tries, w.Turns[1].Sent.Sub(w.now)}, "[1 5s]")
	}}))
}
