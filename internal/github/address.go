// Package github reads an epic from GitHub's issues and publishes its results.
//
// Every request goes through the user's own "gh api", so sign-in, Enterprise
// hosts and proxies are that program's job. Every exported operation can be
// repeated after any failure without doubling its effect.
package github

import (
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// A Repo is a repository on github.com or an Enterprise host.
type Repo struct {
	Host, Owner, Name string
}

// String returns "owner/name".
func (r Repo) String() string { return r.Owner + "/" + r.Name }

// Is reports whether both name one repository. GitHub ignores case.
func (r Repo) Is(other Repo) bool {
	return r.Host == other.Host && strings.EqualFold(r.String(), other.String())
}

func (r Repo) path() string { return "repos/" + r.String() }

var repoPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[a-z0-9][a-z0-9.-]*(:\d+)?/\w[\w-]*/[\w.-]+$`)
})

// valid reports whether the names can stand in a request's path unescaped.
func (r Repo) valid() bool {
	return repoPattern().MatchString(r.Host+"/"+r.String()) && r.Name != "." && r.Name != ".."
}

// An Issue is the address of an issue.
type Issue struct {
	Repo   Repo
	Number int
}

// String returns "owner/name#42".
func (i Issue) String() string { return fmt.Sprintf("%s#%d", i.Repo, i.Number) }

// URL returns the issue's web address, which ParseIssue reads back.
func (i Issue) URL() string {
	return fmt.Sprintf("https://%s/%s/issues/%d", i.Repo.Host, i.Repo, i.Number)
}

func (i Issue) path() string { return fmt.Sprintf("%s/issues/%d", i.Repo.path(), i.Number) }

// ParseIssue reads "42", "#42", "owner/repo#42" or an issue's URL. What arg
// leaves out comes from origin, which may be the zero Repo.
func ParseIssue(arg string, origin Repo) (Issue, error) {
	repo, number := origin, strings.TrimSpace(arg)
	if u, err := url.Parse(number); err == nil && (u.Scheme == "https" || u.Scheme == "http") {
		parts := strings.Split(strings.Trim(u.Path, "/"), "/")
		if len(parts) != 4 || !strings.EqualFold(parts[2], "issues") {
			return Issue{}, notAnIssue(arg)
		}
		repo, number = Repo{webHost(u.Host), parts[0], parts[1]}, parts[3]
	} else if name, rest, ok := strings.Cut(number, "#"); ok {
		number = rest
		if name != "" {
			repo.Owner, repo.Name, _ = strings.Cut(name, "/")
			if repo.Host == "" {
				repo.Host = "github.com"
			}
		}
	}
	n, err := strconv.ParseUint(number, 10, 31)
	switch {
	case err != nil || n == 0:
		return Issue{}, notAnIssue(arg)
	case repo == Repo{}:
		return Issue{}, fmt.Errorf("issue %d names no repository, and origin is not a GitHub remote\nhint: give owner/repo#%d or the issue's URL", n, n)
	case !repo.valid():
		return Issue{}, notAnIssue(arg)
	}
	return Issue{repo, int(n)}, nil
}

func notAnIssue(arg string) error {
	return fmt.Errorf("%q is not a GitHub issue\nhint: give 42, owner/repo#42 or https://github.com/owner/repo/issues/42", arg)
}

// RepoOf returns the repository that a git remote's URL names. The host of an
// SSH address may be an alias, which sshHostName resolves. The error never repeats
// the URL, which may hold a token.
func RepoOf(remoteURL string, sshHostName func(alias string) string) (Repo, error) {
	remote := strings.TrimSpace(remoteURL)
	if host, path, ok := strings.Cut(remote, ":"); ok && !strings.HasPrefix(path, "/") {
		remote = "ssh://" + host + "/" + path // git@host:owner/repo
	}
	if u, err := url.Parse(remote); err == nil {
		host := u.Host
		if !strings.HasPrefix(u.Scheme, "http") {
			host = u.Hostname() // the port is not the web server's
			if strings.Contains(u.Scheme, "ssh") && webHost(host) != "github.com" {
				host = sshHostName(host)
			}
		}
		owner, name, _ := strings.Cut(strings.TrimSuffix(strings.Trim(u.Path, "/"), ".git"), "/")
		if repo := (Repo{webHost(host), owner, name}); repo.valid() {
			return repo, nil
		}
	}
	return Repo{}, fmt.Errorf("the remote's URL does not name a GitHub repository\nhint: it should look like %s or %s",
		"https://github.com/owner/repo.git", "git@github.com:owner/repo.git")
}

func webHost(host string) string {
	host = strings.ToLower(host)
	if host == "www.github.com" || host == "ssh.github.com" {
		return "github.com"
	}
	return host
}
