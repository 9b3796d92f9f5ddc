package fakehub

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strings"
)

const noDrafts = "Draft pull requests are not supported in this repository."

// commit returns where a branch is, or "" if it was never pushed.
func (r *Repo) commit(branch string) string {
	if r.GitDir == "" {
		return r.Branches[branch]
	}
	out, _ := exec.Command("git", "--git-dir", r.GitDir, "rev-parse", "--verify", "--quiet", "refs/heads/"+branch).Output()
	return strings.TrimSpace(string(out))
}

func (r *request) headCommit(p *Pull) string {
	return r.state.Repo(cmp.Or(p.Fork, r.name)).commit(p.Head)
}

func owns(owner, repo string) bool {
	return strings.HasPrefix(strings.ToLower(repo), strings.ToLower(owner)+"/")
}

func nodeID(repo string, p *Pull) string { return fmt.Sprintf("PR_%s_%d", repo, p.Number) }

func (r *request) pull(p *Pull) object {
	o := object{
		"number": p.Number, "node_id": nodeID(r.name, p), "title": p.Title, "body": p.Body,
		"html_url": fmt.Sprintf("https://%s/%s/pull/%d", strings.TrimPrefix(r.Host, "api."), r.name, p.Number),
		"state":    stateWord(p.Closed), "draft": p.Draft, "merged_at": nil,
		"head": object{"ref": p.Head, "sha": cmp.Or(p.MergedAt, r.headCommit(p))},
		"base": object{"ref": p.Base},
	}
	if p.MergedAt != "" {
		o["merged_at"] = "2026-01-01T00:00:00Z"
	}
	return o
}

func onPull(serve func(*request, *Pull)) func(*request) {
	return func(r *request) {
		if i := slices.IndexFunc(r.repo.Pulls, func(p *Pull) bool { return p.Number == r.n }); i >= 0 {
			serve(r, r.repo.Pulls[i])
		} else {
			refuse(r.w, 404, "")
		}
	}
}

// listPulls ignores a head without its owner, as GitHub does.
func listPulls(r *request) {
	owner, branch, filtered := strings.Cut(r.URL.Query().Get("head"), ":")
	var all []object
	for _, p := range slices.Backward(r.repo.Pulls) {
		if r.inState(p.Closed) && (!filtered || (p.Head == branch && owns(owner, cmp.Or(p.Fork, r.name)))) {
			all = append(all, r.pull(p))
		}
	}
	r.page(all)
}

func createPull(r *request) {
	p := &Pull{Number: 1, Head: r.body.Head, Base: r.body.Base, Title: r.body.Title, Body: r.text(), Draft: r.body.Draft}
	if owner, branch, ok := strings.Cut(p.Head, ":"); ok {
		for name, fork := range r.state.Repos {
			if fork.Parent == r.name && owns(owner, name) {
				p.Head, p.Fork = branch, name
			}
		}
	}
	for n := range r.repo.Issues {
		p.Number = max(p.Number, n+1)
	}
	twin := false
	for _, other := range r.repo.Pulls {
		p.Number = max(p.Number, other.Number+1)
		twin = twin || (!other.Closed && other.Fork == p.Fork && other.Head == p.Head && other.Base == p.Base)
	}
	switch head := r.headCommit(p); {
	case head == "" || p.Base == "" || p.Title == "":
		invalid(r.w, "head, base or title is invalid")
	case head == r.repo.commit(p.Base):
		invalid(r.w, "No commits between "+p.Base+" and "+p.Head)
	case twin:
		invalid(r.w, "A pull request already exists for "+r.PathValue("owner")+":"+p.Head+".")
	case p.Draft && r.repo.NoDrafts:
		invalid(r.w, noDrafts)
	default:
		r.repo.Pulls = append(r.repo.Pulls, p)
		reply(r.w, 201, r.pull(p))
	}
}

func getPull(r *request, p *Pull) { reply(r.w, 200, r.pull(p)) }

func editPull(r *request, p *Pull) {
	p.Title, p.Body = cmp.Or(r.body.Title, p.Title), *cmp.Or(r.body.Body, &p.Body)
	getPull(r, p)
}

// mergePull records the merge. It does not move the base branch.
func mergePull(r *request, p *Pull) {
	switch head := r.headCommit(p); {
	case p.Closed || p.Draft:
		refuse(r.w, 405, "Pull Request is not mergeable")
	case r.body.SHA != "" && r.body.SHA != head:
		refuse(r.w, 409, "Head branch was modified. Review and try the merge again.")
	case r.repo.Protection != "":
		refuse(r.w, 405, r.repo.Protection)
	default:
		p.Closed, p.MergedAt, p.MergeMethod = true, head, cmp.Or(r.body.MergeMethod, "merge")
		reply(r.w, 200, object{"merged": true, "sha": head})
	}
}

// graphql knows the two mutations that change a pull request's draft state.
func (s *State) graphql(w http.ResponseWriter, r *http.Request) {
	var body struct {
		Query     string
		Variables struct{ ID string }
	}
	fail := func(message string) { reply(w, 200, object{"errors": []object{{"message": message}}}) }
	err := json.NewDecoder(r.Body).Decode(&body)
	draft := strings.Contains(body.Query, "convertPullRequestToDraft(")
	if err != nil || (!draft && !strings.Contains(body.Query, "markPullRequestReadyForReview(")) {
		fail("the stand-in does not know this query")
		return
	}
	for name, repo := range s.Repos {
		for _, p := range repo.Pulls {
			switch {
			case nodeID(name, p) != body.Variables.ID:
				continue
			case draft && repo.NoDrafts:
				fail(noDrafts)
			default:
				p.Draft = draft
				reply(w, 200, object{"data": object{}})
			}
			return
		}
	}
	fail("Could not resolve to a node with the global id of '" + body.Variables.ID + "'")
}
