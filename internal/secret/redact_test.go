package secret

import (
	"bytes"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
)

// noise makes the tests' secrets, so that none is written in the source.
func noise(n int) string {
	const letters = "aB3dE5gH7jK9mN2pQ4sT6vW8yZ"
	r := rand.New(rand.NewPCG(1, uint64(n)))
	b := make([]byte, n)
	for i := range b {
		b[i] = letters[r.IntN(len(letters))]
	}
	return string(b)
}

func pem(eol string) string {
	return "-----BEGIN RSA PRIVATE KEY-----" + eol + strings.Repeat(noise(64)+eol, 3) + noise(10) + "==" + eol + "-----END RSA PRIVATE KEY-----"
}

func secretLines() map[string]string {
	key := func(eol string) string {
		return "-----BEGIN RSA PRIVATE KEY-----" + eol + strings.Repeat(redacted+eol, 4) + "-----END RSA PRIVATE KEY-----"
	}
	return map[string]string{
		"id AKIA" + strings.ToUpper(noise(16)) + ".": "id [redacted].",
		"\x1b[31mghp_" + noise(36):                   "\x1b[31m[redacted]",
		`"a\nsk-proj-` + noise(48) + `"`:             `"a\n[redacted]"`,
		"DB_PASSWORD=" + noise(20):                   "DB_PASSWORD=[redacted]",
		`{"apiKey": "` + noise(24) + `"}`:            `{"apiKey": "[redacted]"}`,
		"aws_secret_access_key = " + noise(40):       "aws_secret_access_key = [redacted]",
		"Authorization: Bearer " + noise(32):         "Authorization: Bearer [redacted]",
		"postgres://app:" + noise(18) + "@db/app":    "postgres://app:[redacted]@db/app",
		pem("\n"):         key("\n"),
		pem("\r\n+"):      key("\r\n+"),
		pem(`\n`):         key(`\n`),
		pem("\nweb-1 | "): key("\nweb-1 | "),
	}
}

func TestRedact(t *testing.T) {
	for text, want := range secretLines() {
		if got := Redact(text); got != want {
			t.Errorf("%q became %q", text, got)
		}
	}
	for _, text := range []string{
		"", "token = base64.b64decode(raw)", "token := sha256Sum", "password: ${DB_PASSWORD}", "max_tokens=100000000",
		"class=sk-folding-cube-with-a-long-name", "task-" + noise(30), "http://localhost:8080/a@b", "input_token: 123456789",
		"const heading = `-----BEGIN PRIVATE KEY-----`\nfunc parse(text string) {\n",
	} {
		if got := Redact(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestRedactorAgreesHoweverTheTextIsCut(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for text := range secretLines() {
		for _, padding := range []int{0, chunk - lookahead - 10, 2*chunk - lookahead - 10, 2*chunk - 10} {
			text := strings.Repeat(" ", padding) + text + strings.Repeat(" ", padding) + "\n" + text
			for _, most := range []int{7, 4 * chunk} {
				var out bytes.Buffer
				w := NewRedactor(&out).(*redactor)
				for rest := text; rest != ""; {
					n, err := w.Write([]byte(rest[:min(len(rest), 1+r.IntN(most))]))
					if err != nil {
						t.Fatal(err)
					}
					if rest = rest[n:]; len(w.held) > 2*chunk {
						t.Fatalf("holds %d bytes", len(w.held))
					}
				}
				if err := w.Close(); err != nil {
					t.Fatal(err)
				}
				if out.String() != Redact(text) {
					t.Fatalf("padding %d: got %q", padding, strings.Fields(out.String()))
				}
			}
		}
	}
}

func FuzzRedact(f *testing.F) {
	for text := range secretLines() {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got := Redact(text); strings.Count(got, "\n") != strings.Count(text, "\n") {
			t.Errorf("%q became %q", text, got)
		}
	})
}

func BenchmarkRedactor(b *testing.B) {
	log := bytes.Repeat([]byte("=== RUN   TestParse/empty_input\n    parse_test.go:41: got 12 items from http://localhost:8080/list, want 13\n--- PASS: TestParse (0.00s)\n"), 256)
	w := NewRedactor(io.Discard)
	b.SetBytes(int64(len(log)))
	for b.Loop() {
		_, _ = w.Write(log)
	}
}
