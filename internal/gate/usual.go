package gate

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// UsualCommand returns the command with which a project runs its tests, or "".
// It uses the project's own tools, and names no path outside the project.
func UsualCommand(root string) string {
	read := func(name string) string {
		content, _ := os.ReadFile(filepath.Join(root, name))
		return string(content)
	}
	has := func(patterns ...string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool {
			_, err := os.Stat(filepath.Join(root, pattern))
			return err == nil
		})
	}
	var pkg struct {
		Scripts        struct{ Test string }
		PackageManager string
	}
	_ = json.Unmarshal([]byte(strings.TrimPrefix(read("package.json"), "\ufeff")), &pkg)
	// npm init writes a test script that only fails.
	node := pkg.Scripts.Test != "" && !strings.Contains(pkg.Scripts.Test, "no test specified")
	manager, _, _ := strings.Cut(pkg.PackageManager, "@")
	uses := func(name string, files ...string) bool {
		return node && (manager == name || manager == "" && has(files...))
	}

	python, pytest := "python", "pytest"
	interpreters := []string{".venv/bin/python", ".venv/Scripts/python.exe", "venv/bin/python", "venv/Scripts/python.exe"}
	own := slices.IndexFunc(interpreters, func(path string) bool { return has(path) })
	// Unlike a bare environment, uv also installs what a task adds to the project.
	switch _, noUV := exec.LookPath("uv"); {
	case has("uv.lock") && (noUV == nil || own < 0):
		python, pytest = "uv run python", "uv run pytest"
	case own >= 0:
		python, pytest = interpreters[own], interpreters[own]+" -m pytest"
	case has("poetry.lock"):
		python, pytest = "poetry run python", "poetry run pytest"
	}
	pythonFiles := read("pyproject.toml") + read("setup.cfg") + read("tox.ini") + read("requirements.txt") + read("requirements-dev.txt")

	for _, project := range []struct {
		is      bool
		command string
	}{
		{has("go.mod"), "go test ./..."},
		{has("Cargo.toml"), "cargo test"},
		{uses("pnpm", "pnpm-lock.yaml", "pnpm-workspace.yaml"), "pnpm test"},
		{uses("yarn", "yarn.lock"), "yarn test"},
		{uses("bun", "bun.lock", "bun.lockb"), "bun run test"},
		{node, "npm test"},
		{has("pytest.ini", "conftest.py", "tests/conftest.py") || strings.Contains(pythonFiles, "pytest"), pytest},
		{has("manage.py"), python + " manage.py test"},
		{has("gradlew"), "./gradlew test"},
		{has("build.gradle", "build.gradle.kts"), "gradle test"},
		{has("mvnw"), "./mvnw test"},
		{has("pom.xml"), "mvn test"},
		{has("phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"), "vendor/bin/phpunit"},
		{has(".rspec"), "bundle exec rspec"},
		{has("Rakefile") && has("test"), "bundle exec rake test"},
		{strings.Contains("\n"+read("Makefile"), "\ntest:"), "make test"},
		{has(".venv/bin/pytest", ".venv/Scripts/pytest.exe"), pytest},
	} {
		if project.is {
			return project.command
		}
	}
	return ""
}
