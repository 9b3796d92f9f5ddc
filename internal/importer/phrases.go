package importer

import (
	"cmp"
	"iter"
	"regexp"
	"strings"
	"sync"
)

// pattern compiles on first use, which keeps it out of the hook's start-up.
func pattern(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

const (
	wordID   = `[a-z]{1,4}-?\d+[a-z]?(?:\.\d+)*` // T006a, US-1
	numberID = `\d+(?:\.\d+)*[a-z]?`             // 3, 3.11.2
	anyID    = `(?:` + wordID + `|` + numberID + `)\b`
	noun     = `(?:(?:task|step)s?\s*#?)?`
	through  = `\s*(?:-|–|~|\.\.+|through|to)\s*`
	idOrSpan = noun + `(` + anyID + `)(?:` + through + noun + `(` + anyID + `))?`
	idList   = idOrSpan + `(?:(?:[\s,&+/·‖、]|\band\b)+` + idOrSpan + `)*`
	chainEnd = `(?:\(` + idList + `\)|` + wordID + `\b)`
)

var (
	numbering = pattern(`(?i)^[^\pL\pN]*(?:\[[ x]\]\s*)?(?:(milestone|phase|sprint|stage|step|task|iteration)([\s\p{Zs}]*#?` + numberID + `\b|\s+(?:` + wordID +
		`|(?-i:[A-Z]|[IVX]+))\b)|(` + numberID + `)(?:[.):]|\s))(?:[\s\p{Zs}:：.)—–-]|\*\*)*(.*)`)
	leadingID = pattern(`(?i)^(?:\*\*)?\[?(?:(` + wordID + `|txxx)|(\d+(?:\.\d+)*[a-z]?))\]?([.):]?)(?:\*\*)?(:?)(?:[\s\p{Zs}]+(?:[·—–-]\s+)?|$)`)
	taskID    = pattern(`(?i)^t-?\d`)
	parallel  = pattern(`(?i)^((?:\[[^\]]*\]\s*)*?)\[P\](?:\s+|$|(\[))`)
	doneWord  = pattern(`(?i)^\W*[✅✔☑]|^(?:\pL+ +)?[\d.]+\W*[✅✔☑]|[✅✔☑][^\pL\pN]*(?:(?:done|completed?|완료)[^\pL]*)?$|^\[x\]|[(\[—–-]\s*(?:done|completed?)\s*[)\]]?\W*$`)
	mention   = pattern(`(?i)\b(?:depends(?: on)?|blocked by|deps):?\s+(` + idList + `)`)
	reference = pattern(`(?i)` + idOrSpan)
	sentence  = pattern(`(?i)\b(` + idList + `)\)?\s+(blocks?|depends? on)\s+(` + idList + `)`)
	chain     = pattern(`(?i)` + chainEnd + `(?:\s*(?:→|->)\s*` + chainEnd + `)+`)
)

// cutNumbering splits "Phase 2: Setup" or "2. Setup". The kind is in lower case.
func cutNumbering(heading string) (kind, number, title string) {
	m := numbering().FindStringSubmatch(heading)
	if m == nil {
		return "", "", heading
	}
	return strings.ToLower(m[1]), strings.TrimPrefix(strings.TrimSpace(m[2]+m[3]), "#"), cmp.Or(evenBold(m[4]), heading)
}

// evenBold drops the end of a bold run whose start was cut off.
func evenBold(title string) string {
	if strings.Count(title, "**")%2 == 1 {
		return strings.Replace(title, "**", "", 1)
	}
	return title
}

// cutID splits the source's own id off a title. Where a format does not
// promise ids, "3 retries" and "S3 upload" have none, but "3." and "T3" do.
func cutID(title string, promised bool) (id, rest string) {
	m := leadingID().FindStringSubmatch(title)
	if m == nil || len(m[0]) == len(title) {
		return "", title
	}
	id = m[1] + m[2]
	switch rest = evenBold(title[len(m[0]):]); {
	case strings.EqualFold(id, "txxx"): // spec-kit's placeholder
		return "", rest
	case m[3]+m[4] != "", taskID().MatchString(id), strings.Contains(m[1], "-") && m[0][0] == '[', strings.Contains(m[2], "."), promised && m[2] != "":
		return id, rest
	}
	return "", title
}

// cutParallel removes spec-kit's [P] from among the tags that lead a title.
func cutParallel(title string) (rest string, marked bool) {
	if rest = parallel().ReplaceAllString(title, "$1$2"); rest != title {
		return rest, true
	}
	return strings.CutSuffix(title, " [P]")
}

func saysDone(heading string) bool { return doneWord().MatchString(heading) }

// references returns the ids in a list. It writes a span as "T1..T4".
func references(list string) []string {
	var ids []string
	for _, m := range reference().FindAllStringSubmatch(list, -1) {
		ids = append(ids, strings.TrimSuffix(m[1]+spanMark+m[2], spanMark))
	}
	return ids
}

// mentionedDepends finds "depends on T12, T13" in prose. Only what looks like
// the task's own id counts, so "depends on S3" or "on 2 services" is just prose.
func mentionedDepends(prose, own string) []string {
	lower := strings.ToLower(prose)
	if own == "" || (!strings.Contains(lower, "dep") && !strings.Contains(lower, "blocked")) {
		return nil
	}
	stem := func(id string) string { return id[:max(0, strings.IndexAny(id, "0123456789"))] }
	var ids []string
	for _, m := range mention().FindAllStringSubmatch(prose, -1) {
		list := strings.ToLower(m[1])
		called := strings.HasPrefix(list, "task") || strings.HasPrefix(list, "step")
		for _, id := range references(m[1]) {
			if called || (strings.EqualFold(stem(id), stem(own)) && (stem(id) != "" || strings.Contains(id, "."))) {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

// statedOrder yields the pairs of spec-kit ids that a line puts in order, as in
// "T8 blocks T9, T15", "T9 depends on T8" and "(T7, T8) → T9 → T10".
func statedOrder(l line) iter.Seq2[string, string] {
	return func(yield func(before, after string) bool) {
		if l.code {
			return
		}
		var pairs [][2]string
		for _, m := range sentence().FindAllStringSubmatch(l.text, -1) {
			// Each list has four groups of its own.
			if first, verb, second := m[1], m[6], m[7]; strings.EqualFold(verb[:1], "b") {
				pairs = append(pairs, [2]string{first, second})
			} else {
				pairs = append(pairs, [2]string{second, first})
			}
		}
		for _, found := range chain().FindAllString(l.text, -1) {
			links := strings.Split(strings.ReplaceAll(found, "->", "→"), "→")
			for i := range links[1:] {
				pairs = append(pairs, [2]string{links[i], links[i+1]})
			}
		}
		for _, pair := range pairs {
			befores, afters := references(pair[0]), references(pair[1])
			for _, before := range befores[:min(len(befores), maxSpan)] {
				for _, after := range afters[:min(len(afters), maxSpan)] {
					if taskID().MatchString(before) && !yield(before, after) {
						return
					}
				}
			}
		}
	}
}
