package host

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"epicloop/roles"
)

func TestErrorsThatWaitingDoesNotCure(t *testing.T) {
	for name, want := range map[string]roles.FailureKind{
		"account_on_hold": roles.Billing, "verification_required": roles.SignIn,
		"cloud_credential_error": roles.SignIn, "model_not_found": roles.UnknownModel,
	} {
		if got := claudeKind(name, time.Time{}); got != want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestStrongestSandboxSettingDecides(t *testing.T) {
	root := t.TempDir()
	t.Setenv(claudeHome, filepath.Join(root, "user"))
	write := func(name, content string) {
		path := filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	write("linked/.git", "gitdir: ../main/.git/worktrees/linked\n")
	write("linked/.claude/settings.json", `{"sandbox":{"enabled":true}}`) // not read from a subfolder
	want := false
	for _, name := range []string{
		"nothing", "user/settings.json", "linked/sub/.claude/settings.json", "linked/sub/.claude/settings.local.json",
		"main/.claude/settings.local.json", "user/remote-settings.json",
	} {
		write(name, fmt.Sprintf("\ufeff"+`{"sandbox":{"enabled":%t}}`, want))
		if got, err := claude.Confinement(Session{Dir: filepath.Join(root, "linked", "sub")}); got.On != want || err != nil {
			t.Errorf("with %s: got %+v, %v", name, got, err)
		}
		want = !want
	}
}

func TestAPersonLiftsADenial(t *testing.T) {
	denied := denials(Turn{AllowTools: []string{"Bash(go install:*)"}, Commands: []string{"make && cargo publish --dry-run"}})
	for denial, want := range map[string]bool{"Bash(go install*)": false, "Bash(cargo publish*)": false, "Bash(npm publish*)": true} {
		if slices.Contains(denied, denial) != want {
			t.Errorf("%s is denied: %t", denial, !want)
		}
	}
}

func TestACheckWithArgumentsCannotDeploy(t *testing.T) {
	turn := Turn{Commands: []string{"make"}, BooksOnly: true}
	if rules := booksRules(turn).with(turn); !slices.Contains(rules.Allow, "Bash(make *)") || !slices.Contains(rules.Deny, "Bash(make deploy*)") {
		t.Errorf("a techlead's rules: %+v", rules)
	}
}

func TestRulesHoldForPowerShell(t *testing.T) {
	turn := Turn{Commands: []string{"make check"}}
	rules := engineerRules(turn).with(turn)
	if !slices.Contains(rules.Allow, "PowerShell(make check)") || !slices.ContainsFunc(rules.Deny, func(denial string) bool { return covers(denial, "PowerShell(npm publish)") }) {
		t.Errorf("got %+v", rules)
	}
}

func TestAllowed(t *testing.T) {
	for _, h := range table {
		engineer, others := h.Allowed(Turn{}), h.Allowed(Turn{BooksOnly: true})
		if !strings.Contains(engineer, "publish") || !strings.Contains(others, "test") || h.Allowed(Turn{SkipPermissions: true}) != "" {
			t.Errorf("%s: got %q and %q", h.Name, engineer, others)
		}
	}
	if got := claude.Allowed(Turn{AllowTools: []string{"Bash(psql *)"}}); !strings.Contains(got, "Bash(psql *)") {
		t.Errorf("got %q", got)
	}
}
