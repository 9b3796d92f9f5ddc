package github

import (
	"context"
	"errors"
	"fmt"
	"net/textproto"
	"slices"
	"strconv"
	"strings"
	"time"
)

// ErrUnavailable marks a failure that time should cure: an outage, a rate
// limit or no network. Nothing is lost, and the operation can be repeated.
var ErrUnavailable = errors.New("GitHub is unavailable")

const (
	maxTries = 5
	maxWait  = 5 * time.Minute // before one retry
)

// A callError is one failed call.
type callError struct {
	host, call string
	status     int // zero if no whole reply came
	message    string
	head       textproto.MIMEHeader
}

func (e *callError) Error() string {
	text := fmt.Sprintf("%s: %s: %s", e.host, e.call, e.message)
	if e.status >= 300 {
		text += fmt.Sprintf(" (HTTP %d)", e.status)
	}
	switch e.status {
	case 401:
		text += "\nhint: run \"gh auth login --hostname " + e.host + "\", or set " + tokenVariable(e.host)
	case 404:
		text += "\nhint: check the address, and that the account in \"gh auth status\" has access to it"
	}
	return text
}

// tokenVariable names the variable from which gh takes its token for a host. It
// sends GH_TOKEN to no Enterprise Server.
func tokenVariable(host string) string {
	if host == "github.com" || strings.HasSuffix(host, ".ghe.com") {
		return "GH_TOKEN"
	}
	return "GH_ENTERPRISE_TOKEN"
}

// delay returns how long to wait before the next try, or false if trying
// again cannot help.
func (e *callError) delay(try int) (time.Duration, bool) {
	after, err := strconv.ParseUint(e.head.Get("retry-after"), 10, 31)
	told := err == nil
	limited := e.status == 429 || (e.status == 403 && told) ||
		((e.status == 403 || e.status == 200) && says(e, "rate limit"))
	// GitHub refuses a merge that races another one, and asks for a repeat.
	raced := e.status == 405 && says(e, "base branch was modified")
	if !limited && !raced && e.status != 0 && e.status < 500 {
		return 0, false
	}
	reset, err := strconv.ParseInt(e.head.Get("x-ratelimit-reset"), 10, 64)
	switch {
	case told:
		return time.Duration(after) * time.Second, true
	case limited && err == nil && e.head.Get("x-ratelimit-remaining") == "0":
		return max(time.Until(time.Unix(reset, 0)), 0) + time.Second, true
	case limited:
		return time.Minute, true // what GitHub asks for when it names no time
	}
	return time.Second << try, true
}

// retry runs step until it succeeds, fails for good or has had its tries. A
// step that creates something must begin by looking for it, because a call
// that failed may have taken effect.
func (c *Client) retry(ctx context.Context, step func() error) error {
	for try := 0; ; try++ {
		err := step()
		var failure *callError
		if !errors.As(err, &failure) || errors.Is(err, ErrUnavailable) {
			return err
		}
		wait, again := failure.delay(try)
		switch {
		case !again:
			return err
		case wait > maxWait:
			return fmt.Errorf("%w: %w\nhint: try again in %s", ErrUnavailable, err, wait.Round(time.Minute))
		case try+1 == maxTries:
			return fmt.Errorf("%w after %d tries: %w\nhint: it is safe to repeat the command later", ErrUnavailable, maxTries, err)
		}
		if err := c.wait(ctx, wait, err); err != nil {
			return err
		}
	}
}

func (c *Client) wait(ctx context.Context, d time.Duration, cause error) error {
	if c.Wait != nil {
		return c.Wait(ctx, d, cause)
	}
	return Sleep(ctx, d)
}

// Sleep waits for d, unless ctx ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// refused reports whether GitHub's last word was one of these statuses.
func refused(err error, statuses ...int) bool {
	var failure *callError
	if !errors.As(err, &failure) || !slices.Contains(statuses, failure.status) {
		return false
	}
	_, again := failure.delay(0)
	return !again
}

// says reports whether GitHub's message holds the lower-case words.
func says(err error, words string) bool {
	var failure *callError
	return errors.As(err, &failure) && strings.Contains(strings.ToLower(failure.message), words)
}
