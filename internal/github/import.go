package github

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"epicloop/epicstate/tracker"
	"epicloop/internal/importer"
	"epicloop/internal/prose"
	"epicloop/roles"
)

// Format is the Format of an import from GitHub.
const Format = "github"

// holdPrefix begins the Hold of a task that waits for an issue outside its epic.
const holdPrefix = "blocked on GitHub by "

// maxLevels is how deep GitHub lets sub-issues nest.
const maxLevels = 8

type issueData struct {
	Number             int
	Title, Body, State string
	RepositoryURL      string    `json:"repository_url"`
	PullRequest        *struct{} `json:"pull_request"`
	Labels             []struct{ Name string }
	SubIssues          struct{ Total int } `json:"sub_issues_summary"`
	Dependencies       *struct {
		BlockedBy int `json:"total_blocked_by"`
	} `json:"issue_dependencies_summary"`
}

func (d *issueData) closed() bool { return d.State == "closed" }

func (d *issueData) address(host string) Issue {
	name := d.RepositoryURL[strings.LastIndexByte(d.RepositoryURL, '/')+1:]
	rest := strings.TrimSuffix(d.RepositoryURL, "/"+name)
	return Issue{Repo{host, rest[strings.LastIndexByte(rest, '/')+1:], name}, d.Number}
}

func (d *issueData) labelled(label string) bool {
	return slices.ContainsFunc(d.Labels, func(l struct{ Name string }) bool { return strings.EqualFold(l.Name, label) })
}

func (c *Client) issue(ctx context.Context, issue Issue) (*issueData, error) {
	var data issueData
	err := c.get(ctx, issue.Repo.Host, issue.path(), &data)
	if err == nil && data.PullRequest != nil {
		err = fmt.Errorf("%s is a pull request, not an issue", issue)
	}
	return &data, err
}

// linked lists an issue's sub-issues or blockers. A host that lacks the feature has none.
func (c *Client) linked(ctx context.Context, issue Issue, relation string) ([]*issueData, error) {
	issues, err := list[*issueData](ctx, c, issue.Repo.Host, issue.path()+"/"+relation, nil)
	if refused(err, 404, 410) {
		return nil, nil
	}
	return issues, err
}

// Import reads an epic. Its tasks are its sub-issues, else the task list in its
// body, else the issues with regent's labels. If label is set, the epic must
// have it. An issue's text becomes a title and a code block, and nothing else.
func (c *Client) Import(ctx context.Context, issue Issue, label string) (*importer.Import, error) {
	data, err := c.issue(ctx, issue)
	if err != nil {
		return nil, err
	}
	if label != "" && !data.labelled(label) {
		return nil, fmt.Errorf("%s lacks the label %q\nhint: add it on GitHub, or leave out --label", issue, label)
	}
	e := &epic{Client: c, at: data.address(issue.Repo.Host), data: data, imp: &importer.Import{Format: Format}, ids: map[Issue]string{}}
	e.imp.Plan.Title, e.imp.Plan.Settings.Issue = bareTitle(data.Title), e.at.URL()
	e.imp.Keep("epic.md", fmt.Appendf(nil, "# %s\n\n%s\n\n%s\n", e.imp.Plan.Title, e.at.URL(), data.Body))
	if err := e.read(ctx); err != nil {
		return nil, fmt.Errorf("import %s: %w", issue, err)
	}
	return e.imp, nil
}

// An epic is an import in the making.
type epic struct {
	*Client
	at     Issue
	data   *issueData
	imp    *importer.Import
	issues []*issueData // one for each task; nil if it is only a line of the list
	ids    map[Issue]string
}

func (e *epic) read(ctx context.Context) error {
	for _, find := range []func(context.Context) error{e.fromSubIssues, e.fromTaskList, e.fromLabels} {
		if len(e.issues) == 0 {
			if err := find(ctx); err != nil {
				return err
			}
		}
	}
	if len(e.issues) == 0 {
		return fmt.Errorf("no tasks: it has no sub-issues and no task list, and no issue is labelled %q\nhint: add sub-issues, or lines such as \"- [ ] title\" to its text", e.regentLabels())
	}
	for i, data := range e.issues {
		if data != nil {
			if err := e.link(ctx, &e.imp.Plan.Tasks[i], data); err != nil {
				return err
			}
		}
	}
	if err := e.keepSpecs(ctx); err != nil {
		return err
	}
	return e.imp.Settle()
}

func (e *epic) fromSubIssues(ctx context.Context) error {
	issues, err := e.linked(ctx, e.at, "sub_issues")
	for _, data := range issues {
		e.add(data)
	}
	return err
}

func (e *epic) fromTaskList(ctx context.Context) error {
	boxes, err := e.imp.Boxes("its text", e.data.Body)
	if err != nil {
		return err
	}
	for _, task := range boxes {
		if task.Details != "" {
			task.Details = prose.Fence(task.Details)
		}
		data, err := e.named(ctx, task.Title)
		if err != nil {
			return err
		}
		if data == nil {
			e.imp.Plan.Tasks, e.issues = append(e.imp.Plan.Tasks, task), append(e.issues, nil)
		} else if added := e.add(data); added != nil {
			added.Details = strings.TrimSpace(added.Details + "\n\n" + task.Details)
			if task.Status == roles.Done {
				added.Status = roles.Done
			}
		}
	}
	return nil
}

// named returns the issue that a task list's line begins with, or nil.
func (e *epic) named(ctx context.Context, line string) (*issueData, error) {
	word, _, _ := strings.Cut(line, " ")
	if _, target, ok := strings.Cut(line, "]("); ok && strings.HasPrefix(line, "[") {
		word, _, _ = strings.Cut(target, ")")
	}
	issue, err := ParseIssue(strings.Trim(word, "*<>:,."), e.at.Repo)
	// The text must not choose which host gets the user's token.
	if isIssue := err == nil && strings.ContainsAny(word, "#/"); !isIssue || issue.Repo.Host != e.at.Repo.Host {
		return nil, nil
	}
	data, err := e.issue(ctx, issue)
	if refused(err, 403, 404, 410) || (err != nil && data.PullRequest != nil) {
		e.imp.Warn("%s is not an issue that you can read, so its line is a plain task", issue)
		return nil, nil
	}
	return data, err
}

func (e *epic) regentLabels() string {
	for _, label := range e.data.Labels {
		if strings.HasPrefix(label.Name, "spec:") {
			return "regent," + label.Name
		}
	}
	return "regent,spec:" + strings.ReplaceAll(strings.ToLower(bareTitle(e.data.Title)), " ", "-")
}

func (e *epic) fromLabels(ctx context.Context) error {
	query := url.Values{"labels": {e.regentLabels()}, "state": {"all"}, "sort": {"created"}, "direction": {"asc"}}
	issues, err := list[*issueData](ctx, e.Client, e.at.Repo.Host, e.at.Repo.path()+"/issues", query)
	for _, data := range issues {
		if data.PullRequest == nil && !data.labelled("regent:epic") {
			e.add(data)
		}
	}
	return err
}

// add makes a task of an issue, unless it is one already or is the epic.
func (e *epic) add(data *issueData) *roles.Task {
	at := data.address(e.at.Repo.Host)
	if at == e.at || e.ids[at] != "" {
		return nil
	}
	task := roles.Task{ID: fmt.Sprint("GH-", at.Number), Title: data.Title, Status: roles.Todo, Issue: at.URL()}
	if at.Repo != e.at.Repo {
		task.ID = fmt.Sprintf("GH-%s-%d", slugOf(at.Repo.String()), at.Number)
	}
	if data.closed() {
		task.Status = roles.Done
	}
	if body := strings.TrimSpace(data.Body); body != "" {
		task.Details = prose.Fence(body)
	}
	e.ids[at] = task.ID
	e.imp.Plan.Tasks, e.issues = append(e.imp.Plan.Tasks, task), append(e.issues, data)
	return &e.imp.Plan.Tasks[len(e.issues)-1]
}

// link gives a task its dependencies, and its own sub-issues as steps.
func (e *epic) link(ctx context.Context, task *roles.Task, data *issueData) error {
	steps, err := e.steps(ctx, data, 1)
	if steps != "" {
		task.Details = strings.TrimSpace(task.Details + "\n\nIts sub-issues:\n\n" + prose.Fence(strings.TrimSpace(steps)))
	}
	if err != nil || (data.Dependencies != nil && data.Dependencies.BlockedBy == 0) {
		return err
	}
	blockers, err := e.linked(ctx, data.address(e.at.Repo.Host), "dependencies/blocked_by")
	var outside []string
	for _, blocker := range blockers {
		if at := blocker.address(e.at.Repo.Host); e.ids[at] != "" {
			task.Depends = append(task.Depends, e.ids[at])
		} else if !blocker.closed() && at != e.at {
			outside = append(outside, at.String())
		}
	}
	if len(outside) > 0 && task.Status != roles.Done {
		task.Status, task.Hold = roles.Blocked, holdPrefix+strings.Join(outside, ", ")
		e.imp.Warn("%s waits: it is %s, outside the epic", task.ID, task.Hold)
	}
	return err
}

func (e *epic) steps(ctx context.Context, data *issueData, level int) (string, error) {
	if data.SubIssues.Total == 0 || level == maxLevels {
		return "", nil
	}
	children, err := e.linked(ctx, data.address(e.at.Repo.Host), "sub_issues")
	var text strings.Builder
	for _, child := range children {
		below, err := e.steps(ctx, child, level+1)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&text, "%s %s (%s): %s\n%s\n\n%s", strings.Repeat("#", level), child.address(e.at.Repo.Host), child.State, child.Title, child.Body, below)
	}
	return text.String(), err
}

var epicPrefix = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)^\s*(?:epic:|\[epic\]:?)\s*`) })

func bareTitle(title string) string { return cmp.Or(epicPrefix().ReplaceAllString(title, ""), title) }

// Slug returns a name for an epic's folder and branch: its title's ASCII
// letters and digits, or "issue-42" if it has no such letter.
func Slug(title string, number int) string {
	slug := slugOf(bareTitle(title))
	if len(slug) > 40 {
		slug = slug[:41]
		slug = slug[:cmp.Or(max(strings.LastIndexByte(slug, '-'), 0), 40)]
	}
	if strings.Trim(slug, "0123456789-") == "" || !tracker.ValidID(slug) {
		return fmt.Sprint("issue-", number)
	}
	return slug
}

func slugOf(text string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9')
	}), "-")
}
