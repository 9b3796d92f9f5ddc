package github

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/textproto"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// A Client calls GitHub through gh. The zero Client is ready to use.
type Client struct {
	// Env is gh's whole environment; nil means this process's.
	Env []string
	// Timeout bounds one call; zero means a minute.
	Timeout time.Duration
	// Wait pauses before a retry; nil sleeps. Set it to tell the user why.
	Wait func(ctx context.Context, d time.Duration, cause error) error
}

// maxPages bounds a list, should a server's links never end.
const maxPages = 1000

// Check reports whether gh is installed and signed in to host. It tries once.
func Check(ctx context.Context, host string) error {
	return (&Client{Timeout: 15 * time.Second}).Check(ctx, host)
}

// Check is like the function Check, with the client's environment.
func (c *Client) Check(ctx context.Context, host string) error {
	// Unlike "user", this also answers the token of a GitHub Actions job.
	_, err := c.send(ctx, host, "GET", "rate_limit", nil, nil)
	if refused(err, 404) {
		return nil // an Enterprise host with rate limits turned off
	}
	var failure *callError
	if errors.As(err, &failure) {
		if _, again := failure.delay(0); again {
			return fmt.Errorf("%w: %w", ErrUnavailable, err)
		}
	}
	return err
}

// get reads one object, and retries.
func (c *Client) get(ctx context.Context, host, path string, out any) error {
	return c.retry(ctx, func() error {
		_, err := c.send(ctx, host, "GET", path, nil, out)
		return err
	})
}

// patch sets fields, and retries: setting them twice does no harm.
func (c *Client) patch(ctx context.Context, host, path string, fields map[string]string) error {
	return c.retry(ctx, func() error {
		_, err := c.send(ctx, host, "PATCH", path, fields, nil)
		return err
	})
}

// list reads every page of a list. It takes only the query from a page's
// link, so a reply cannot send the user's token elsewhere.
func list[T any](ctx context.Context, c *Client, host, path string, query url.Values) ([]T, error) {
	var all []T
	next := strings.TrimPrefix(query.Encode()+"&per_page=100", "&")
	for range maxPages {
		var page []T
		var head textproto.MIMEHeader
		err := c.retry(ctx, func() (err error) {
			head, err = c.send(ctx, host, "GET", path+"?"+next, nil, &page)
			return err
		})
		if err != nil {
			return nil, err
		}
		all = append(all, page...)
		if next = nextQuery(head); next == "" {
			return all, nil
		}
	}
	return nil, fmt.Errorf("GET %s: the list has over %d pages", path, maxPages)
}

// send makes one call, and never repeats it.
func (c *Client) send(ctx context.Context, host, method, path string, in, out any) (textproto.MIMEHeader, error) {
	timeout := cmp.Or(c.Timeout, time.Minute)
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	cmd := exec.CommandContext(limited, "gh", "api", "--include", "--method", method, path)
	if in != nil {
		body, err := json.Marshal(in)
		if err != nil {
			return nil, err
		}
		cmd.Args = append(cmd.Args, "--input", "-")
		cmd.Stdin = bytes.NewReader(body)
	}
	env := c.Env
	if env == nil {
		env = os.Environ()
	}
	// GH_HOST may have a port, which --hostname refuses. The rest keep
	// colour, pagers and traces out of the output.
	env = append(slices.Clip(env), "GH_HOST="+host, "GH_FORCE_TTY=", "CLICOLOR_FORCE=0",
		"GH_DEBUG=0", "GH_PROMPT_DISABLED=1", "GH_NO_UPDATE_NOTIFIER=1")
	cmd.Env, cmd.WaitDelay = env, 15*time.Second // a busy machine may be slow to pass on the last output
	stdout, err := cmd.Output()

	resource, _, _ := strings.Cut(path, "?")
	failure := &callError{host: host, call: method + " " + resource}
	status, head, body := splitReply(stdout)
	var exit *exec.ExitError
	switch {
	case err == nil:
		if out == nil || json.Unmarshal(body, out) == nil {
			return head, nil
		}
		failure.message = "the reply is not the JSON that GitHub sends"
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case limited.Err() != nil:
		failure.message = "no answer within " + timeout.String()
	case !errors.As(err, &exit):
		return nil, fmt.Errorf("run gh: %w\nhint: install the GitHub CLI from https://cli.github.com", err)
	case exit.ExitCode() == 4: // gh has no token for the host
		failure.status, failure.message = 401, "gh is not signed in"
	default:
		failure.head, failure.message = head, messageOf(body)
		// A 200 that gh fails on has GraphQL errors, or was cut short.
		if status >= 300 || failure.message != "" {
			failure.status = status
		}
		failure.message = cmp.Or(failure.message, strings.TrimSpace(string(exit.Stderr)), err.Error())
	}
	return nil, failure
}

// splitReply reads what "gh api --include" prints. Of a reply that was cut
// short it returns what there is.
func splitReply(reply []byte) (status int, head textproto.MIMEHeader, body []byte) {
	r := bufio.NewReader(bytes.NewReader(reply))
	first, _ := r.ReadString('\n')
	_, _ = fmt.Sscan(first, new(string), &status) // HTTP/2.0 200 OK
	head, _ = textproto.NewReader(r).ReadMIMEHeader()
	body, _ = io.ReadAll(r)
	return status, head, body
}

func nextQuery(head textproto.MIMEHeader) string {
	for link := range strings.SplitSeq(head.Get("Link"), "<") {
		if target, rel, _ := strings.Cut(link, ">"); strings.Contains(rel, `rel="next"`) {
			if u, err := url.Parse(target); err == nil {
				// Encoding again hides ":owner" and "{repo}", which gh would fill in.
				return u.Query().Encode()
			}
		}
	}
	return ""
}

// messageOf returns GitHub's own words from a REST or GraphQL error.
func messageOf(body []byte) string {
	var reply struct {
		Message string
		Errors  []struct{ Message, Field, Code string }
	}
	// What decodes is enough: some replies list their errors as strings.
	_ = json.Unmarshal(body, &reply)
	words := []string{reply.Message}
	for _, e := range reply.Errors {
		words = append(words, cmp.Or(e.Message, strings.TrimSpace(e.Field+" "+e.Code)))
	}
	return strings.Trim(strings.Join(words, ": "), ": ")
}
