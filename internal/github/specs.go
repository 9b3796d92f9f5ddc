package github

import (
	"context"
	"net/url"
	"regexp"
	"strings"
	"sync"
)

var (
	// The marker opens the comment, so a reply that quotes one has none.
	specMarker = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\A\s*<!--\s*REGENT_SPEC:([A-Za-z][\w-]{0,39})\s*-->`)
	})
	specFold = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?s)\A(?:\s|<!--.*?-->|#[^\n]*\n)*<details[^>]*>\s*<summary>.*?</summary>(.*)</details>\s*\z`)
	})
)

// keepSpecs keeps the first spec of each type that someone with write access wrote.
func (e *epic) keepSpecs(ctx context.Context) error {
	comments, err := e.comments(ctx, e.at)
	if err != nil {
		return err
	}
	kept, doubts := map[string]bool{}, map[string]string{}
	for _, c := range comments {
		m := specMarker().FindStringSubmatch(c.Body)
		if m == nil || kept[strings.ToLower(m[1])] {
			continue
		}
		kind, author := strings.ToLower(m[1]), c.User.Login
		if _, asked := doubts[author]; !asked {
			if doubts[author], err = e.doubt(ctx, author); err != nil {
				return err
			}
		}
		if doubts[author] != "" {
			e.imp.Warn("the %s spec by %q was left out: %s", kind, author, doubts[author])
			continue
		}
		kept[kind] = true
		e.imp.Keep(kind+".md", []byte(unfold(c.Body[len(m[0]):])+"\n"))
	}
	return nil
}

// doubt returns why a person is not trusted, or "" if they may write to the
// repository. A comment's author_association cannot tell: a member of the
// organisation may have only read access.
func (e *epic) doubt(ctx context.Context, login string) (string, error) {
	var reply struct{ Permission string } // "write" includes maintainers
	err := e.get(ctx, e.at.Repo.Host, e.at.Repo.path()+"/collaborators/"+url.QueryEscape(login)+"/permission", &reply)
	switch {
	case refused(err, 403, 404):
		return "GitHub would not confirm that they have write access", nil
	case err == nil && (reply.Permission == "admin" || reply.Permission == "write"):
		return "", nil
	}
	return "they have no write access", err
}

// unfold removes the <details> that wraps a whole spec, and keeps those inside it.
func unfold(spec string) string {
	if m := specFold().FindStringSubmatch(spec); m != nil {
		spec = m[1]
	}
	return strings.TrimSpace(strings.ReplaceAll(spec, "\r\n", "\n"))
}
