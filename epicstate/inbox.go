package epicstate

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"epicloop/roles"
)

// A Letter is an event that was left for whoever next takes the step's lock, by a
// process that cannot wait for it: one that has been told to end, for instance.
type Letter struct {
	Version int         `json:"version"`
	Event   roles.Event `json:"event"`
	path    string
}

// Post leaves an event in the inbox.
func (e Epic) Post(event roles.Event) error {
	content, err := json.Marshal(Letter{Version: StateVersion, Event: event})
	if err != nil {
		return err
	}
	return WriteFile(e.private("inbox", fmt.Sprintf("%d-%d.json", time.Now().UnixNano(), os.Getpid())), content)
}

// Inbox returns the events that wait, oldest first.
func (e Epic) Inbox() []Letter {
	if e.Common == "" {
		return nil
	}
	entries, _ := os.ReadDir(e.private("inbox"))
	var letters []Letter
	for _, entry := range entries {
		letter := Letter{path: e.private("inbox", entry.Name())}
		content, _ := os.ReadFile(letter.path)
		err := decode(content, &letter, &letter.Version)
		if letter.Version == 1 {
			letter.Event, err = upgradeLetter(content)
		}
		if strings.HasSuffix(entry.Name(), ".json") && err == nil {
			letters = append(letters, letter)
		}
	}
	return letters
}

// Name tells a letter from every other.
func (l Letter) Name() string { return filepath.Base(l.path) }

// Discard removes a letter that has been acted on.
func (l Letter) Discard() error { return os.Remove(l.path) }
