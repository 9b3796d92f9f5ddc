package coverage

import (
	"strings"
	"testing"

	"epicloop/roles"
)

func TestRead(t *testing.T) {
	for text, want := range map[string]Report{
		"":            {},
		"mode: set\n": {},
		"mode: set\nm/a b.go:1.2,3.4 3 0\nm/a b.go:5.2,6.4 1 0\nmode: set\nm/a b.go:1.2,3.4 3 1\nm/a b.go:1.2,3.4 3 0\n": {Lines: Ratio{3, 4}},
		"\ufeffTN:\r\nSF:C:\\a.js\r\nDA:1,0\r\nDA:2,1e+21,abc\r\nBRDA:1,0,0,-\r\nBRDA:1,0,a, b,0\r\nLF:9\r\nend_of_record\r\n" +
			"SF:b.js\nDA:1,0\nend_of_record\nSF:C:\\a.js\nDA:1,4\nDA:2,0\nBRDA:1,0,0,2\nend_of_record": {Ratio{2, 3}, Ratio{1, 2}},
	} {
		if got, err := Read(strings.NewReader(text)); got != want || err != nil {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
}

func TestReadRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"<?xml version=\"1.0\"?>":   "line 1: not a Go cover profile",
		"mode: set\na.go:1.2,3.4 3": "line 2: want",
		"TN:\nDA:1,1\n":             "line 2: DA comes before",
		"SF:a\nDA:1\n":              "line 2: DA needs",
		"SF:a\nDA:1,1\n":            "no end_of_record",
	} {
		if _, err := Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestShortfall(t *testing.T) {
	for report, want := range map[Report]string{
		{}:                          "the coverage file is empty: no lines were measured",
		{Lines: Ratio{8, 10}}:       "",
		{Ratio{8, 10}, Ratio{1, 2}}: "",
		{Ratio{7999, 10000}, Ratio{1, 3}}: "line coverage is 79.9% (7999 of 10000), below the 80% wanted; " +
			"branch coverage is 33.3% (1 of 3), below the 50% wanted",
	} {
		if got := report.Shortfall(roles.Coverage{Lines: 80, Branches: 50}); got != want {
			t.Errorf("%v: got %q", report, got)
		}
	}
	if (Report{}).Shortfall(roles.Coverage{}) == "" {
		t.Error("an empty report passes when nothing is asked")
	}
	if got := (Report{Lines: Ratio{1, 2}}).String(); !strings.Contains(got, "no branch data") {
		t.Errorf("got %q", got)
	}
}
