package gate

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// UsualCommand returns the command with which a project runs its tests, or "".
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
		Scripts struct{ Test string }
	}
	_ = json.Unmarshal([]byte(strings.TrimPrefix(read("package.json"), "\ufeff")), &pkg)
	// npm init writes a test script that only fails.
	node := pkg.Scripts.Test != "" && !strings.Contains(pkg.Scripts.Test, "no test specified")

	for _, project := range []struct {
		is      bool
		command string
	}{
		{has("go.mod"), "go test ./..."},
		{has("Cargo.toml"), "cargo test"},
		{node && has("pnpm-lock.yaml"), "pnpm test"},
		{node && has("yarn.lock"), "yarn test"},
		{node && has("bun.lock", "bun.lockb"), "bun run test"},
		{node, "npm test"},
		{has("pytest.ini", "conftest.py", "tests/conftest.py") || strings.Contains(read("pyproject.toml")+read("setup.cfg")+read("tox.ini"), "pytest"), "pytest"},
		{has("manage.py"), "python manage.py test"},
		{has("gradlew"), "./gradlew test"},
		{has("build.gradle", "build.gradle.kts"), "gradle test"},
		{has("mvnw"), "./mvnw test"},
		{has("pom.xml"), "mvn test"},
		{has("phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"), "vendor/bin/phpunit"},
		{has(".rspec"), "bundle exec rspec"},
		{has("Rakefile") && has("test"), "bundle exec rake test"},
		{strings.Contains("\n"+read("Makefile"), "\ntest:"), "make test"},
	} {
		if project.is {
			return project.command
		}
	}
	return ""
}
