// Package codexapp asks "codex app-server" what Codex makes of a project: which
// hooks it has loaded, what the user trusts, and which permission profile holds.
// It changes no setting.
package codexapp

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"epicloop/internal/proc"
)

// The timeout only ends a hang. On a busy machine, Codex can take over 20 seconds to start.
const timeout = 2 * time.Minute

// A Hook is one handler that Codex has loaded. It runs if it is enabled and trusted.
type Hook struct {
	Key     string `json:"key"`
	Event   string `json:"eventName"` // with a lower-case first letter
	Command string `json:"command"`
	Plugin  string `json:"pluginId"`
	File    string `json:"sourcePath"`
	Enabled bool   `json:"enabled"`
	Hash    string `json:"currentHash"`
	Trust   string `json:"trustStatus"` // untrusted, trusted, modified or managed
}

// A View is what a session that started in some directory would get.
type View struct {
	Hooks    []Hook   `json:"hooks"`
	Warnings []string `json:"warnings"`
	Config   Config   `json:"-"`
}

// Config is the part of the effective configuration that decides whether hooks
// load, and what an agent may do.
type Config struct {
	Profile string              `json:"default_permissions"`
	Servers map[string]struct{} `json:"mcp_servers"`
	// Opened is what the user has opened in workspace-write mode.
	Opened struct {
		Roots   []string `json:"writable_roots"`
		Network bool     `json:"network_access"`
	} `json:"sandbox_workspace_write"`
	Projects map[string]struct {
		Trust string `json:"trust_level"`
	} `json:"projects"`
	Features struct {
		Hooks   *bool `json:"hooks"`
		OldName *bool `json:"codex_hooks"`
	} `json:"features"`
}

// Inspect starts server, which is "codex app-server", and asks it about server.Dir.
func Inspect(server *exec.Cmd) (View, error) {
	dir, err := json.Marshal(server.Dir)
	if err != nil {
		return View{}, err
	}
	// The input stays open to the end: the server drops its replies when it closes.
	stdin, err := server.StdinPipe()
	if err != nil {
		return View{}, err
	}
	replies, stdout, err := os.Pipe()
	if err != nil {
		return View{}, err
	}
	defer replies.Close()
	var stderr bytes.Buffer
	server.Stdout, server.Stderr = stdout, &stderr
	group, err := proc.Start(server)
	stdout.Close()
	if err != nil {
		return View{}, err
	}
	timer := time.AfterFunc(timeout, func() { group.Stop(0) })
	fmt.Fprintf(stdin, `{"id":0,"method":"initialize","params":{"clientInfo":{"name":"epicloop","version":"0"}}}
{"method":"initialized"}
{"id":1,"method":"hooks/list","params":{"cwds":[%s]}}
{"id":2,"method":"config/read","params":{"cwd":%[1]s}}
`, dir)
	view, err := readReplies(replies)
	if !timer.Stop() {
		err = fmt.Errorf("no answer in %s", timeout)
	}
	group.Stop(time.Second)
	if err != nil {
		return View{}, fmt.Errorf("codex app-server: %w %s", err, bytes.TrimSpace(stderr.Bytes()))
	}
	return view, nil
}

func readReplies(r io.Reader) (View, error) {
	var result struct {
		Data   []View  `json:"data"`
		Config *Config `json:"config"`
	}
	for lines := json.NewDecoder(r); len(result.Data) == 0 || result.Config == nil; {
		var problem struct {
			Message string `json:"message"`
		}
		reply := struct{ Result, Error any }{&result, &problem}
		if err := lines.Decode(&reply); err != nil {
			return View{}, err
		}
		if problem.Message != "" {
			return View{}, errors.New(problem.Message)
		}
	}
	view := result.Data[0]
	view.Config = *result.Config
	return view, nil
}
