package publish

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"strings"
	"time"

	"epicloop/internal/git"
	"epicloop/internal/github"
	"epicloop/roles"
)

const remote = "origin"

var errNoRemote = errors.New("the repository has no remote named origin\nhint: add it with \"git remote add origin URL\"")

// A Target is where an epic is published. The two differ for work in a fork.
type Target struct {
	Head github.Repo // has the branch
	Base github.Repo // has the pull request, and the issues that are named by number alone
}

func (t Target) fromFork() bool { return !t.Head.Is(t.Base) }

// Origin returns the repository on GitHub that the project pushes to. If origin's
// address does not show that, it is the one that the epic came from.
func Origin(repo git.Repo, settings roles.Settings) (github.Repo, error) {
	origin, err := repoOf(repo, remote, true)
	if issue, issueErr := github.ParseIssue(settings.Issue, github.Repo{}); issueErr == nil && origin.Host != issue.Repo.Host {
		return issue.Repo, nil
	}
	return origin, err
}

// FindTarget chooses the base from what the user has named: the repository of the
// epic's issue, then gh's default one, then those of the other remotes. The first
// that is origin, or that origin is a fork of, wins. So no pull request opens in a
// stranger's project merely because a repository began as its fork.
func FindTarget(ctx context.Context, client *github.Client, repo git.Repo, settings roles.Settings) (Target, error) {
	origin, err := Origin(repo, settings)
	if err != nil {
		return Target{}, err
	}
	named := remoteRepos(repo, origin.Host)
	if issue, err := github.ParseIssue(settings.Issue, github.Repo{}); err == nil {
		named = slices.Insert(named, 0, issue.Repo)
	}
	target := Target{origin, origin}
	if len(named) == 0 || named[0].Is(origin) {
		return target, nil
	}
	ancestors, err := client.Ancestors(ctx, origin)
	for _, candidate := range named {
		if candidate.Is(origin) || slices.ContainsFunc(ancestors, candidate.Is) {
			target.Base = candidate
			break
		}
	}
	return target, err
}

// remoteRepos lists the repositories that the remotes fetch from. The choice of
// "gh repo set-default" is first, and origin's is last unless it is that choice.
func remoteRepos(repo git.Repo, host string) []github.Repo {
	names, _ := repo.Run("remote")
	var chosen, others, last []github.Repo
	for name := range strings.FieldsSeq(names) {
		found, err := repoOf(repo, name, false)
		if err != nil || found.Host != host {
			continue
		}
		// gh stores "base" for the remote's own repository, or else "owner/name".
		switch choice, _ := repo.Run("config", "remote."+name+".gh-resolved"); {
		case choice != "":
			if owner, project, ok := strings.Cut(choice, "/"); ok {
				found.Owner, found.Name = owner, project
			}
			chosen = append(chosen, found)
		case name == remote:
			last = append(last, found)
		default:
			others = append(others, found)
		}
	}
	return slices.Concat(chosen, others, last)
}

// repoOf returns the repository that a remote fetches from, or pushes to.
func repoOf(repo git.Repo, name string, push bool) (github.Repo, error) {
	url, err := repo.Run("config", "remote."+name+".url")
	if err != nil {
		return github.Repo{}, errNoRemote
	}
	expand := []string{"remote", "get-url"}
	if push {
		expand = append(expand, "--push")
		if pushURL, err := repo.Run("config", "remote."+name+".pushurl"); err == nil {
			url = pushURL
		}
	}
	// Any other address may be a short form, such as "gh:owner/name", that insteadOf spells out.
	if !strings.HasPrefix(url, "https://") {
		if full, err := repo.Run(append(expand, "--", name)...); err == nil {
			if found, err := github.RepoOf(full, sshHostName); err == nil {
				return found, nil
			}
		}
	}
	return github.RepoOf(url, sshHostName)
}

// sshHostName returns the host that a name in the user's SSH configuration stands
// for. With -G, ssh prints its settings and connects to nothing.
func sshHostName(alias string) string {
	ctx, cancel := context.WithTimeout(context.Background(), 15*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, "ssh", "-G", "--", alias)
	cmd.WaitDelay = time.Second
	settings, _ := cmd.Output() // without ssh there is no alias
	for line := range strings.Lines(string(settings)) {
		if name, ok := strings.CutPrefix(line, "hostname "); ok {
			return strings.TrimSpace(name)
		}
	}
	return alias
}
