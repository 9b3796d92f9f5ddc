package report_test

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// A browser is one tab of a headless Chromium, driven through its DevTools pipe.
type browser struct {
	*testing.T
	commands *os.File
	replies  *bufio.Reader
	session  string
	sent     int
}

type params = map[string]any

func startChromium(t *testing.T) *browser {
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not on PATH")
	}
	// Not t.TempDir, which fails the test if one of Chromium's helpers is still writing there.
	home := must(os.MkdirTemp("", "chromium"))
	theirIn, commands, err := os.Pipe()
	must(0, err)
	replies, theirOut, err := os.Pipe()
	must(0, err)
	cmd := exec.CommandContext(t.Context(), chromium, "--headless", "--no-sandbox", "--disable-background-networking", "--disable-gpu",
		"--disable-dev-shm-usage", "--disable-smooth-scrolling", "--remote-debugging-pipe", "--user-data-dir="+filepath.Join(home, "profile"))
	cmd.Env, cmd.ExtraFiles = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home}, []*os.File{theirIn, theirOut}
	must(0, cmd.Start())
	theirIn.Close()
	theirOut.Close()
	t.Cleanup(func() {
		_ = cmd.Wait()
		commands.Close()
		replies.Close()
		os.RemoveAll(home)
	})
	b := &browser{T: t, commands: commands, replies: bufio.NewReader(replies)}
	target := b.call("Target.createTarget", params{"url": "about:blank"})
	b.session = b.call("Target.attachToTarget", params{"targetId": target["targetId"], "flatten": true})["sessionId"].(string)
	b.call("Emulation.setFocusEmulationEnabled", params{"enabled": true})
	return b
}

// call returns a command's result, or nil if it failed, as it may while a page loads.
func (b *browser) call(method string, with params) params {
	b.sent++
	command := params{"id": b.sent, "method": method, "params": with}
	if b.session != "" {
		command["sessionId"] = b.session
	}
	must(b.commands.Write(append(must(json.Marshal(command)), 0)))
	for {
		message := must(b.replies.ReadBytes(0))
		var reply struct {
			ID     int
			Result params
		}
		if must(0, json.Unmarshal(message[:len(message)-1], &reply)); reply.ID == b.sent {
			return reply.Result
		}
	}
}

// eval returns a script's value, which is nil if it threw.
func (b *browser) eval(script string) any {
	result, _ := b.call("Runtime.evaluate", params{"expression": script, "returnByValue": true})["result"].(params)
	return result["value"]
}

// await waits until a script's value is true.
func (b *browser) await(script string) {
	b.Helper()
	for start := time.Now(); b.eval(script) != true; time.Sleep(50 * time.Millisecond) {
		if time.Since(start) > 30*time.Second {
			b.Fatalf("this never came true: %s\nscrollY is %v, and the focus is on %.200v", script, b.eval("scrollY"), b.eval("document.activeElement.outerHTML"))
		}
	}
}

func (b *browser) open(html []byte, fragment string, width, height int) {
	file := filepath.Join(b.TempDir(), "report.html")
	must(0, os.WriteFile(file, html, 0o644))
	b.call("Emulation.setDeviceMetricsOverride", params{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false})
	b.eval("window.old = true")
	b.call("Page.navigate", params{"url": "file://" + file + fragment})
	b.await(`!window.old && document.readyState == "complete"`)
}

// press presses a key that has a name and a code, with Shift if modifiers is 8.
func (b *browser) press(key string, code, modifiers int) {
	for _, kind := range []string{"rawKeyDown", "keyUp"} {
		b.call("Input.dispatchKeyEvent", params{"type": kind, "key": key, "windowsVirtualKeyCode": code, "modifiers": modifiers})
	}
}
