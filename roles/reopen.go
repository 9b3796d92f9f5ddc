package roles

// FeedbackLead tells the agents how a reopened task differs from a new one.
const FeedbackLead = "This task has a commit already, so change what is there. "

// sendBackDone opens a done task again with a person's feedback. Its commit stays,
// and the new work goes through the gate like any other.
func (m *machine) sendBackDone(e *Entry, text string) {
	switch {
	case e.Status != Done:
		m.refuse("%s is %s, and only a done task can be reopened\nhint: \"epicloop note TEXT\" tells the techlead something", e.ID, e.Status)
	case e.Removed:
		m.refuse("%s is no longer in the tracker\nhint: put it back there first", e.ID)
	default:
		e.Status, e.Aside = Todo, false
		e.Answer = FeedbackLead + "The user sent it back: " + text
		m.Mail.Notes = plus(m.Mail.Notes, e.ID+" was reopened: "+text)
		m.out.Filed = Filing{Task: e.ID, Decisions: []string{"The user reopened it: " + text}}
		m.log(e.ID+" reopened", "Its commit stays, and the change becomes a new one.")
	}
}

// keepAnswers carries a person's words on a task over from the ledger as it was.
// Between runs, each event copies the ledger afresh from the tracker, which lacks them.
func (m *machine) keepAnswers(was []Entry) {
	for _, old := range was {
		if old.Answer == "" {
			continue
		}
		if e := m.entry(old.ID); e != nil && e.Answer == "" && e.Status.Open() && e.Title == old.Title {
			e.Answer = old.Answer
		}
	}
}

// note keeps a person's words for the techlead, and says when they will be read.
func (m *machine) note(text string) {
	m.Mail.Notes = plus(m.Mail.Notes, text)
	if !m.Open && m.Status == Success && m.allSettled() {
		m.notice("The epic has succeeded, so nobody reads this note unless it gains a task and runs again. To have a task changed: epicloop reopen TASK TEXT")
	} else {
		m.notice("Noted. The techlead reads it at its next turn.")
	}
}
