package fakehub

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// PageSize is the most that a page holds, whatever a request asks for.
const PageSize = 10

// An object is a JSON object in a reply.
type object = map[string]any

// A request is a call to a repository that exists.
type request struct {
	*http.Request
	w     http.ResponseWriter
	state *State
	name  string
	repo  *Repo
	n     int // the issue's or pull request's number
	body  struct {
		Title, Head, Base, State, SHA string
		Body                          *string
		Draft                         bool
		MergeMethod                   string `json:"merge_method"`
	}
}

func (h *Hub) newRoutes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /rate_limit", func(w http.ResponseWriter, _ *http.Request) { reply(w, 200, object{"resources": object{}}) })
	mux.HandleFunc("POST /graphql", h.state.graphql)
	for route, serve := range map[string]func(*request){
		"GET ":                                    getRepo,
		"GET /collaborators/{login}/permission":   permission,
		"GET /issues":                             listIssues,
		"GET /issues/{n}":                         onIssue(getIssue),
		"PATCH /issues/{n}":                       onIssue(editIssue),
		"GET /issues/{n}/sub_issues":              onIssue(func(r *request, i *Issue) { listLinked(r, i.SubIssues) }),
		"GET /issues/{n}/dependencies/blocked_by": onIssue(func(r *request, i *Issue) { listLinked(r, i.BlockedBy) }),
		"GET /issues/{n}/comments":                onIssue(listComments),
		"POST /issues/{n}/comments":               onIssue(addComment),
		"GET /pulls":                              listPulls,
		"POST /pulls":                             createPull,
		"GET /pulls/{n}":                          onPull(getPull),
		"PATCH /pulls/{n}":                        onPull(editPull),
		"PUT /pulls/{n}/merge":                    onPull(mergePull),
	} {
		mux.HandleFunc(strings.Replace(route, " ", " /repos/{owner}/{repo}", 1), func(w http.ResponseWriter, raw *http.Request) {
			r := &request{Request: raw, w: w, state: &h.state}
			r.n, _ = strconv.Atoi(r.PathValue("n"))
			for name, repo := range h.state.Repos {
				if strings.EqualFold(name, r.PathValue("owner")+"/"+r.PathValue("repo")) {
					r.name, r.repo = name, repo
				}
			}
			switch {
			case r.repo == nil:
				refuse(w, 404, "")
			case r.Method != "GET" && json.NewDecoder(r.Body).Decode(&r.body) != nil:
				refuse(w, 400, "Problems parsing JSON")
			case len([]rune(r.text())) > 65536 || len([]rune(r.body.Title)) > 256:
				invalid(w, "body or title is too long")
			default:
				serve(r)
			}
		})
	}
	return mux
}

func getRepo(r *request) {
	o := object{"full_name": r.name, "default_branch": "main"}
	if r.repo.Parent != "" {
		o["parent"] = object{"full_name": r.repo.Parent}
	}
	reply(r.w, 200, o)
}

func (r *request) text() string { return *cmp.Or(r.body.Body, new(string)) }

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the caller has gone
}

func refuse(w http.ResponseWriter, status int, message string) {
	reply(w, status, object{"message": cmp.Or(message, http.StatusText(status))})
}

func invalid(w http.ResponseWriter, message string) {
	reply(w, 422, object{"message": "Validation Failed", "errors": []object{{"code": "custom", "message": message}}})
}

func (r *request) page(all []object) {
	query := r.URL.Query()
	page, _ := strconv.Atoi(query.Get("page"))
	page = max(page, 1)
	link := func(n int, rel string) string {
		query.Set("page", strconv.Itoa(n))
		return fmt.Sprintf(`<http://%s%s?%s>; rel="%s"`, r.Host, r.URL.Path, query.Encode(), rel)
	}
	var links []string
	if page > 1 {
		links = append(links, link(page-1, "prev"))
	}
	if page*PageSize < len(all) {
		links = append(links, link(page+1, "next"))
	}
	if links != nil {
		r.w.Header().Set("Link", strings.Join(links, ", "))
	}
	reply(r.w, 200, append([]object{}, all[min((page-1)*PageSize, len(all)):min(page*PageSize, len(all))]...))
}

func onIssue(serve func(*request, *Issue)) func(*request) {
	return func(r *request) {
		if issue := r.repo.Issues[r.n]; issue != nil {
			serve(r, issue)
		} else {
			refuse(r.w, 404, "")
		}
	}
}

func stateWord(closed bool) string {
	if closed {
		return "closed"
	}
	return "open"
}

// inState applies a list's state parameter.
func (r *request) inState(closed bool) bool {
	state := cmp.Or(r.URL.Query().Get("state"), "open")
	return state == "all" || state == stateWord(closed)
}

func (r *request) issue(ref Ref) object {
	repo := r.state.Repos[ref.Repo]
	issue := repo.Issues[ref.Number]
	labels := []object{}
	for _, name := range issue.Labels {
		labels = append(labels, object{"name": name})
	}
	o := object{
		"number": ref.Number, "title": issue.Title, "body": nil, "state": stateWord(issue.Closed), "labels": labels,
		"repository_url": "http://" + r.Host + "/repos/" + ref.Repo,
	}
	if issue.Body != "" {
		o["body"] = issue.Body
	}
	if issue.PullRequest {
		o["pull_request"] = object{}
	}
	if !repo.NoSubIssues {
		o["sub_issues_summary"] = object{"total": len(issue.SubIssues)}
		o["issue_dependencies_summary"] = object{"total_blocked_by": len(issue.BlockedBy)}
	}
	return o
}

func getIssue(r *request, _ *Issue) { reply(r.w, 200, r.issue(Ref{r.name, r.n})) }

func editIssue(r *request, issue *Issue) {
	if r.body.State != "" && !issue.StaysOpen {
		issue.Closed = r.body.State == "closed"
	}
	getIssue(r, issue)
}

// listIssues gives the newest first unless told otherwise, as GitHub does.
func listIssues(r *request) {
	labels := strings.FieldsFunc(r.URL.Query().Get("labels"), func(c rune) bool { return c == ',' })
	var all []object
	for _, n := range slices.Sorted(maps.Keys(r.repo.Issues)) {
		issue := r.repo.Issues[n]
		lacks := func(label string) bool { return !slices.Contains(issue.Labels, label) }
		if r.inState(issue.Closed) && !slices.ContainsFunc(labels, lacks) {
			all = append(all, r.issue(Ref{r.name, n}))
		}
	}
	if r.URL.Query().Get("direction") != "asc" {
		slices.Reverse(all)
	}
	r.page(all)
}

func listLinked(r *request, refs []Ref) {
	if r.repo.NoSubIssues {
		refuse(r.w, 404, "")
		return
	}
	var all []object
	for _, ref := range refs {
		all = append(all, r.issue(ref))
	}
	r.page(all)
}

// listComments calls every author a member, which says nothing of write access.
func listComments(r *request, issue *Issue) {
	var all []object
	for _, c := range issue.Comments {
		all = append(all, object{"body": c.Body, "user": object{"login": c.Author}, "author_association": "MEMBER"})
	}
	r.page(all)
}

func addComment(r *request, issue *Issue) {
	issue.Comments = append(issue.Comments, Comment{User, r.text()})
	reply(r.w, 201, object{"body": r.text()})
}

func permission(r *request) {
	reply(r.w, 200, object{"permission": cmp.Or(r.repo.Permissions[r.PathValue("login")], "read")})
}
