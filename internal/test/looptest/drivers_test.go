//go:build unix

package looptest

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"epicloop/epicstate"
	"epicloop/hook"
	"epicloop/internal/runner"
	"epicloop/internal/test/blackbox"
	"epicloop/roles"
)

var (
	seeds = flag.Uint64("seeds", 3, "how many epics each driver plays")
	first = flag.Uint64("first", 0, "the seed of the first")
)

// TestMain keeps the caller's settings and session from the code under test.
func TestMain(m *testing.M) {
	path := os.Getenv("PATH")
	os.Clearenv()
	os.Setenv("PATH", path)
	os.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	os.Exit(m.Run())
}

// eachEpic has a driver play until it stops, again and again, while a person clears
// its way. Every epic must come to success.
func eachEpic(t *testing.T, newDriver func(*cast) (drive func())) {
	for seed := *first; seed < *first+*seeds; seed++ {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			c := newCast(t, seed)
			drive := newDriver(c)
			for stops := 0; ; stops++ {
				if drive(); !c.unblock() {
					break
				} else if stops > 30 {
					t.Fatal("the epic does not end")
				}
			}
			c.verify()
		})
	}
}

func TestHeadless(t *testing.T) {
	eachEpic(t, func(c *cast) func() {
		c.ServeAgent(c.turn)
		return func() {
			var screen strings.Builder
			c.mu.Lock()
			jobs := []int{1, 2, 3, 3, 4}[c.rand.IntN(5)]
			c.mu.Unlock()
			options := runner.Options{
				Request: epicstate.Request{Options: roles.Options{Mode: roles.ImplementationMode}, Jobs: jobs},
				Agents:  runner.Agents{Default: roles.Agent{Host: roles.Claude}},
			}
			_, err := runner.New(c.epic, options, runner.NewScreen(&screen)).Run(c.Context())
			c.Logf("a run with %d jobs:\n%s", jobs, &screen)
			c.Must(err)
		}
	})
}

func TestLive(t *testing.T) {
	eachEpic(t, func(c *cast) func() {
		typed := 0
		send := func(name, field, text string) blackbox.Prompt {
			event, err := json.Marshal(map[string]string{"hook_event_name": name, "session_id": "s1", "cwd": c.Root, "prompt_id": fmt.Sprint(typed), field: text})
			c.Must(err)
			var output bytes.Buffer
			hook.Handle(roles.Claude, nil, bytes.NewReader(event), &output, io.Discard)
			var reply struct {
				Reason, SystemMessage string
				HookSpecificOutput    struct{ AdditionalContext string }
			}
			_ = json.Unmarshal(output.Bytes(), &reply) // silence is no prompt
			if c.Logf("%s: %q", name, reply.SystemMessage); strings.Contains(reply.SystemMessage, "Nothing is lost") {
				c.Fatal("the hook failed")
			}
			return blackbox.Prompt(reply.Reason + reply.HookSpecificOutput.AdditionalContext)
		}
		return func() {
			text := "continue"
			if typed++; typed == 1 {
				text = "epicloop start " + blackbox.Slug
			}
			send("UserPromptSubmit", "prompt", text)
			for prompt := send("Stop", "last_assistant_message", fmt.Sprint("OK ", typed)); prompt != ""; {
				prompt = send("Stop", "last_assistant_message", c.turn(prompt, c.Root))
			}
		}
	})
}
