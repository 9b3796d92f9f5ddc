package spell

import "testing"

func TestNearest(t *testing.T) {
	candidates := []string{"doctor", "demo", "version", "verify", "install-hooks"}
	for word, want := range map[string]string{
		"vresion": "version", "VERFY": "verify", "instal-hook": "install-hooks", "demo": "demo", "deploy": "", "": "",
	} {
		if got := Nearest(word, candidates); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", word, got, want)
		}
	}
}
