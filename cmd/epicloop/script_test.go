package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"epicloop/internal/gate/results"
)

var update = flag.Bool("update", false, "rewrite the golden files inside the scripts")

func TestMain(m *testing.M) {
	results.ServeShim()
	testscript.Main(m, map[string]func(){"epicloop": main})
}

// TestScripts runs each story in testdata/script.
func TestScripts(t *testing.T) {
	testscript.Run(t, scriptParams(filepath.Join("..", "..", "testdata", "script")))
}

// scriptParams sets up the scripts of a folder. A script starts with an empty
// environment, so it never sees the variables of a host's session.
//
// Beside testscript's own commands it has these:
//
//	repo PLAN [SETTING...]  enter a new repository with the epic "e", whose folder is $E
//	is STATE [STATUS...]    compare with status --json
//	commits [TASK...]       the tasks that have commits, oldest first
//	clean [work]            git has nothing to commit, or nothing but the epic's records
//	sh LINE                 run a shell line
//	agent ARG...            run epicloop in the agent's shell
//
// And these, which play the session $SESSION of $HOST. They leave what the model
// is sent in stdout, what the user is shown in stderr, and the hook's own output
// in $WORK/reply.json:
//
//	start [FLAG...]         bind, and end that turn
//	say TEXT                end a turn with a message, or with "-f FILE"
//	lead [LINE...] [-- BRIEF]  fill in the last prompt's block, and end the turn
//	waive REASON            lead, and waive each blocking finding of the last prompt
//	build [LINE]            do the engineer's task, or run LINE, and end the turn
//	play [LINE]             lead and build until the run ends, accepting everything
//	type [-mid] TEXT        submit a prompt, or steer the turn in progress
//	event NAME [KEY=JSON...]  send any event
func scriptParams(dir string) testscript.Params {
	return testscript.Params{
		Dir:                 dir,
		UpdateScripts:       *update,
		RequireExplicitExec: true,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"repo": scriptRepo, "is": scriptIs, "commits": scriptCommits, "clean": scriptClean, "sh": scriptShell, "agent": scriptAgent,
			"start": inSession((*playedSession).start), "say": inSession((*playedSession).say),
			"lead": inSession((*playedSession).lead), "build": inSession((*playedSession).build),
			"play": inSession((*playedSession).play), "type": inSession((*playedSession).submit),
			"waive": inSession((*playedSession).waive), "event": inSession((*playedSession).event),
		},
		Condition: func(name string) (bool, error) {
			if name != "root" {
				return false, fmt.Errorf("unknown condition %q", name)
			}
			return os.Geteuid() == 0, nil
		},
		Setup: func(env *testscript.Env) error {
			if runtime.GOOS == "windows" && filepath.Base(dir) != "portable" {
				env.T().Skip("only the stories in testdata/portable do without Unix's programs, modes and signals")
			}
			home := filepath.Join(env.WorkDir, ".home")
			for name, value := range map[string]string{
				"HOME": home, "USERPROFILE": home, "GIT_CONFIG_NOSYSTEM": "1", "GORACE": "atexit_sleep_ms=0",
				"HOST": "claude", "SESSION": "s1", "PERMISSION": "default", "E": ".epic-loop/epics/e",
			} {
				env.Setenv(name, value)
			}
			env.Values[sessionsKey{}] = map[string]*playedSession{}
			if err := os.Mkdir(home, 0o755); err != nil {
				return err
			}
			config := "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n"
			return os.WriteFile(filepath.Join(home, ".gitconfig"), []byte(config), 0o644)
		},
	}
}
