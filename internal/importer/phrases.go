package importer

import (
	"cmp"
	"regexp"
	"slices"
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
)

// kinds says what the word before a heading's number makes of the heading.
var kinds = sync.OnceValue(func() map[string]string {
	kinds := map[string]string{}
	for _, words := range []string{
		"milestone", "sprint", "stage", "iteration",
		"phase fase фаза этап 阶段 フェーズ",
		"step paso passo étape etapa schritt шаг 步骤 ステップ 단계",
		"task tarea tarefa tâche aufgabe задача 任务 タスク",
	} {
		for word := range strings.FieldsSeq(words) {
			kinds[word], _, _ = strings.Cut(words, " ")
		}
	}
	return kinds
})

// specKitTask is the kind of a heading such as "T001: Set up".
const specKitTask = "T001"

var (
	numbering = pattern(`(?i)^[^\pL\pN]*(?:\[[ x]\]\s*)?(?:(t-?\d{3,}[a-z]?)\b\]?|(\pL+?)([\s\p{Zs}]*#?` + numberID + `\b|\s+(?:` + wordID +
		`|(?-i:[A-Z]|[IVX]+))\b)|(` + numberID + `)(?:[.):]|\s))(?:[\s\p{Zs}:：.)—–-]|\*\*)*`)
	leadingID = pattern(`(?i)^(?:\*\*)?\[?(?:(` + wordID + `|txxx)|(\d+(?:\.\d+)*[a-z]?))\]?([.):]?)(?:\*\*)?(:?)(?:[\s\p{Zs}]+(?:[·—–-]\s+)?|$)`)
	taskID    = pattern(`(?i)^t-?\d`)
	parallel  = pattern(`(?i)^((?:\[[^\]]*\]\s*)*?)\[P\](?:(?:\s*[:—–-])?\s+|$|(\[))`)
	doneWord  = pattern(`(?i)^\W*[✅✔☑]|^(?:\pL+ *)?[\d.]+\W*[✅✔☑]|[✅✔☑][^\pL\pN]*(?:(?:done|completed?|완료)[^\pL]*)?$|^\[x\]|[(\[—–-]\s*(?:done|completed?)\s*[)\]]?\W*$`)
	doneLine  = pattern(`(?i)^(?:[-*+] +)?[*_]*status[*_]*:[^\pL]*(?:\[x\]|✅|(?:done|completed?)\b)`)
)

// head is as much of a line as a pattern for its start needs, which bounds the pattern's time.
func head(line string) string { return line[:min(len(line), 100)] }

// cutNumbering splits "Phase 2: Setup" or "2. Setup". The kind is one of kinds, or specKitTask.
func cutNumbering(heading string) (kind, number, title string) {
	m := numbering().FindStringSubmatch(head(heading))
	if m == nil {
		return "", "", heading
	}
	if kind = kinds()[strings.ToLower(m[2])]; m[1] != "" {
		kind = specKitTask
	} else if kind == "" && m[2] != "" {
		return "", "", heading
	}
	return kind, strings.TrimPrefix(strings.TrimSpace(m[1]+m[3]+m[4]), "#"), cmp.Or(evenBold(heading[len(m[0]):]), heading)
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
	m := leadingID().FindStringSubmatch(head(title))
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
	if m := parallel().FindStringSubmatch(head(title)); m != nil {
		return m[1] + m[2] + title[len(m[0]):], true
	}
	return strings.CutSuffix(title, " [P]")
}

// saysDone reports whether a heading, or a "Status:" line of its section, says so.
func saysDone(heading string, section []line) bool {
	return doneWord().MatchString(heading) || slices.ContainsFunc(section, func(l line) bool {
		return !l.code && strings.Contains(head(l.text), ":") && doneLine().MatchString(head(l.text))
	})
}
