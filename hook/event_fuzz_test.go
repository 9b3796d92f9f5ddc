package hook

import (
	"bytes"
	"encoding/json"
	"reflect"
	"testing"
)

// FuzzReadEvent holds the reader to three things: what it accepts is JSON and
// survives being written again, a byte-order mark changes nothing, and an event
// that is cut off after its session still names it.
func FuzzReadEvent(f *testing.F) {
	for _, seed := range []string{
		`{"session_id":"s1","cwd":"/a","hook_event_name":"Stop","last_assistant_message":"Done.","stop_hook_active":true}`,
		`{"session_id":"s1","background_tasks":[{"type":"subagent","status":"running"}],"last_assistant_message":null}`,
		`{"session_id":"s1","hook_event_name":"UserPromptSubmit","prompt":"\ud800 continue","turn_id":"t"}`,
		`{"session_id":"s1","error":{"type":"overloaded"}}`, `{"session_id":7,"cwd":[`, `{1:2}`, `{}{}`, `[]`, `null`, "", "\xff\xfe{\x00",
	} {
		f.Add([]byte(seed))
	}
	read := func(src []byte) (Event, error) { return readEvent(bytes.NewReader(src)) }
	f.Fuzz(func(t *testing.T, src []byte) {
		src = bytes.TrimLeft(src, "\ufeff")
		event, err := read(src)
		if marked, markedErr := read(append([]byte("\ufeff"), src...)); !reflect.DeepEqual(marked, event) || (err == nil) != (markedErr == nil) {
			t.Errorf("with a byte-order mark: %+v, %v; without: %+v, %v", marked, markedErr, event, err)
		}
		if err != nil {
			return
		}
		written, _ := json.Marshal(event)
		if again, err := read(written); !json.Valid(src) || err != nil || !reflect.DeepEqual(again, event) {
			t.Errorf("%+v came back as %+v, %v", event, again, err)
		}
		if cut, err := read(written[:len(written)-1]); err == nil || len(written) < 32<<10 && cut.Session != event.Session {
			t.Errorf("cut short, %s gave %+v, %v", written, cut, err)
		}
	})
}
