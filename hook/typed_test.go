package hook

import (
	"reflect"
	"testing"

	"epicloop/epicstate"
	"epicloop/roles"
)

func TestParseStart(t *testing.T) {
	implement := roles.Options{Mode: roles.ImplementationMode}
	for prompt, want := range map[string]*epicstate.Request{
		"epicloop start login":                                          {Options: implement},
		"  epicloop start  login \r\n":                                  {Options: implement},
		"epicloop start --slug login":                                   {Options: implement},
		"epicloop start login --takeover":                               {Options: implement, Takeover: true},
		"epicloop start login --mode planning":                          {Options: roles.Options{Mode: roles.PlanningMode}},
		"epicloop start --allow-red login":                              {Options: roles.Options{Mode: roles.ImplementationMode, AllowRed: true}},
		"<ide_opened_file>a.go</ide_opened_file>\nepicloop start login": {Options: implement},

		"epicloop start":                    nil,
		"epicloop start login is what I do": nil,
		"type epicloop start login":         nil,
		"epicloop start login\nplease":      nil,
		"epicloop start ../login":           nil,
		"epicloop start login --mode fast":  nil,
		"epicloop start login --slug other": nil,
	} {
		got, ok := parseStart(prompt)
		if ok != (want != nil) || ok && !reflect.DeepEqual(got, typedStart{"login", *want}) {
			t.Errorf("%q: got %+v, %t", prompt, got, ok)
		}
	}
}

func TestParseAct(t *testing.T) {
	for prompt, want := range map[string]*roles.Act{
		"Stop!":                                        {Kind: roles.PauseAct},
		" halt\n":                                      {Kind: roles.PauseAct},
		"Continue.":                                    {Kind: roles.ResumeAct},
		"epicloop pause --now":                         {Kind: roles.PauseAct, Now: true},
		"epicloop pause --now --slug=login":            {Kind: roles.PauseAct, Now: true},
		"epicloop pause --slug login --now":            {Kind: roles.PauseAct, Now: true},
		"epicloop resume --slug login":                 {Kind: roles.ResumeAct},
		"epicloop skip T3 --slug login":                {Kind: roles.SkipAct, Task: "T3"},
		"epicloop retry\tT3":                           {Kind: roles.RetryAct, Task: "T3"},
		"epicloop unbind":                              {Kind: roles.UnbindAct},
		"epicloop approve --unsandboxed":               {Kind: roles.ApproveAct, Options: roles.Options{Unsandboxed: true}},
		"epicloop note don't run $(this)\never":        {Kind: roles.NoteAct, Text: "don't run $(this)\never"},
		`epicloop note "a" or "b"`:                     {Kind: roles.NoteAct, Text: `"a" or "b"`},
		`epicloop note 'keep it'`:                      {Kind: roles.NoteAct, Text: "keep it"},
		`epicloop answer T3 "use SQLite" --slug login`: {Kind: roles.AnswerAct, Task: "T3", Text: "use SQLite"},
		"# Context\n## My request for Codex:\nepicloop skip T3\n": {Kind: roles.SkipAct, Task: "T3"},

		"stop using tabs":                   nil,
		"should I epicloop skip T3":         nil,
		"epicloop skip T3 is what I meant":  nil,
		"epicloop skip":                     nil,
		"epicloop note":                     nil,
		"epicloop status":                   nil,
		"epicloop pause --slug other":       nil,
		"epicloop note hello --slug other":  nil,
		"epicloop answer T3 --slug other a": nil,
		"":                                  nil,
	} {
		got, ok := parseAct(prompt, "login")
		if ok != (want != nil) || ok && !reflect.DeepEqual(got.Act, *want) {
			t.Errorf("%q: got %+v, %t", prompt, got, ok)
		}
	}
}

func TestAsksStatus(t *testing.T) {
	for prompt, want := range map[string]bool{
		"epicloop status": true, " epicloop  status --slug login\n": true, "<ide_selection>a</ide_selection>epicloop status": true,
		"status": false, "epicloop status --slug other": false, "epicloop status is slow": false, "run epicloop status": false,
	} {
		if asksStatus(prompt, "login") != want {
			t.Errorf("%q: want %t", prompt, want)
		}
	}
}
