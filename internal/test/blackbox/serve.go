//go:build unix

package blackbox

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
)

// A Call is one run of a program that the test serves.
type Call struct {
	Dir   string // its working directory
	Args  string // joined by spaces
	Input string
}

// relay is a program that puts its process id in a queue, and waits for the test
// to say what it prints and how it exits.
const relay = `#!/bin/sh
calls='%s'
mkfifo "$calls/$$.code"
{ pwd -P; echo "$*"; cat; } >"$calls/$$.call"
echo $$ >"$calls/queue"
read -r code <"$calls/$$.code"
test ! -s "$calls/$$.out" || cat "$calls/$$.out"
exit "$code"
`

// Serve puts a program on the site's PATH whose every run is a call of handle, in
// a goroutine of its own. Whoever ran the program waits meanwhile, so a test can
// act at an exact moment of a check, a commit hook or an agent's turn.
func (s *Site) Serve(name string, handle func(Call) (output string, code int)) {
	calls := "../calls/" + name + "/"
	s.Must(os.MkdirAll(s.Path(calls), 0o755))
	s.Must(syscall.Mkfifo(s.Path(calls+"queue"), 0o600))
	// A pipe that is open for both reading and writing waits for no other end.
	queue, err := os.OpenFile(s.Path(calls+"queue"), os.O_RDWR, 0)
	s.Must(err)
	s.Write("../bin/"+name, fmt.Sprintf(relay, s.Path(calls)), 0o755)

	var serving sync.WaitGroup
	var answered []*os.File
	serving.Go(func() {
		for ids := bufio.NewScanner(queue); ids.Scan() && ids.Text() != ""; {
			id := calls + ids.Text()
			answer, err := os.OpenFile(s.Path(id+".code"), os.O_RDWR, 0)
			s.Must(err)
			answered = append(answered, answer)
			serving.Go(func() {
				output, code := "", 1
				defer func() { fmt.Fprintln(answer, code) }() // even if handle ends the test
				parts := strings.SplitN(s.Read(id+".call"), "\n", 3)
				output, code = handle(Call{Dir: parts[0], Args: parts[1], Input: parts[2]})
				s.Write(id+".out", output, 0o644)
			})
		}
	})
	s.Cleanup(func() {
		s.Settle()
		fmt.Fprintln(queue)
		serving.Wait()
		for _, file := range append(answered, queue) {
			file.Close()
		}
	})
}

// ServeAgent stands in for the "claude" of a headless run. Each turn costs 100
// tokens and a quarter of a dollar.
func (s *Site) ServeAgent(answer func(prompt Prompt, dir string) string) {
	s.Serve("claude", func(call Call) (string, int) {
		result, err := json.Marshal(map[string]any{
			"type": "result", "subtype": "success", "result": answer(Prompt(call.Input), call.Dir), "total_cost_usd": 0.25,
			"modelUsage": map[string]any{"scripted": map[string]int{"inputTokens": 90, "outputTokens": 10}},
		})
		s.Must(err)
		return string(result) + "\n", 0
	})
}
