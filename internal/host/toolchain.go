package host

import "strings"

// The commands that a headless agent may run where the host asks for rules. The
// checks run the engineer's code with the user's rights in any case, so these
// lists keep an agent from mistakes, and are no sandbox. They do not depend on
// what is in the project, since an epic may begin with an empty one.
//
// Each is a list of patterns with commas between, where "*" is any text.
const (
	// testCommands test or lint. They are for every role, with any further arguments.
	testCommands = `go test, go vet, go list, go doc, go env, go version, gofmt -l, gofmt -d, golangci-lint run, staticcheck,
		cargo test, cargo check, cargo nextest, cargo clippy, npm test, npm run test, pnpm test, pnpm run test, yarn test, bun test, deno test,
		node --test, npx vitest, npx jest, pnpm vitest, pnpm exec vitest, npm run lint, pnpm lint, npx eslint, npx tsc --noEmit,
		pytest, python -m pytest, python3 -m pytest, python -m unittest, python3 -m unittest, uv run pytest, poetry run pytest,
		.venv/bin/pytest, .venv/bin/python -m pytest, ruff check, ruff format --check, .venv/bin/ruff check, .venv/bin/ruff format --check, mypy,
		pip list, pip show, python -m pip list, python -m pip show, .venv/bin/python -m pip list, .venv/bin/python -m pip show,
		mvn test, ./mvnw test, gradle test, ./gradlew test, dotnet test, swift test, mix test,
		rspec, bundle exec rspec, bundle exec rake test, vendor/bin/phpunit, ctest, make test, make check, echo, printf`

	// probeCommands run a few lines against the project, as a reviewer must to confirm a fault.
	probeCommands = `python, python3, .venv/bin/python, uv run python, node, go run, cargo run`

	// buildCommands are for the engineer, likewise. Claude Code itself allows
	// mkdir, cp, mv, rm and sed, and keeps them to the project.
	buildCommands = `go, gofmt, goimports, golangci-lint, staticcheck, cargo, rustc, rustfmt,
		node, npm, npx, pnpm, yarn, bun, deno, tsc, eslint, prettier,
		python, python3, pip, pip3, pytest, uv, poetry, ruff, mypy, black, tox,
		java, javac, mvn, gradle, dotnet, swift, mix, ruby, bundle, rake, rspec, php, composer,
		make, just, cmake, ctest, ninja, cc, gcc, g++, clang, clang++,
		git mv, git rm, git apply, awk, jq, chmod, mktemp, export, echo, printf`

	// projectPrograms are the project's own and those installed in it, for the engineer.
	projectPrograms = `./*, bin/*, scripts/*, .venv/bin/*, venv/bin/*, node_modules/.bin/*, vendor/bin/*, sh *.sh, bash *.sh`

	// outwardCommands are the forms of all those that publish, deploy, or install
	// outside the project. Each also covers whatever begins with it.
	outwardCommands = `npm publish, npm -* publish, npm unpublish, npm deprecate, npm dist-tag, npm owner, npm access, npm token, npm login,
		pnpm publish, pnpm -* publish, yarn publish, yarn npm, yarn workspace* publish, bun publish, deno publish, deno deploy,
		npm run deploy, npm run publish, npm run release, pnpm run deploy, pnpm run release,
		pnpm deploy, pnpm release, yarn deploy, yarn release,
		yarn run deploy, yarn run release, bun run deploy, bun run release, npx vercel, npx semantic-release,
		npx wrangler deploy, npx netlify deploy, npx firebase deploy, npx cdk deploy, npx lerna publish, npx changeset publish,
		npm * --global, npm install -g, npm i -g, pnpm add -g, yarn global, go install, go env -w, cargo install,
		cargo publish, cargo yank, cargo owner, cargo login, uv publish, poetry publish, python* -m twine,
		pip* --user, pip* --break-system-packages, pip config set,
		mvn* deploy, mvn* release:, ./mvnw* release:, gradle* publish, dotnet nuget push, mix hex.publish, rake release, bundle exec rake release,
		make deploy, make -* deploy, make publish, make release, make push, make install, just deploy, just publish, just release,
		./gradlew* publish, ./mvnw* deploy, ./deploy, ./publish, ./release, ./scripts/deploy, ./scripts/publish, ./scripts/release,
		scripts/deploy, scripts/publish, scripts/release, bin/deploy, sh *deploy*.sh, bash *deploy*.sh, sh *release*.sh, bash *release*.sh`
)

// patterns returns each pattern of a list, with suffix added.
func patterns(list, suffix string) []string {
	all := strings.Split(list, ",")
	for i, pattern := range all {
		all[i] = strings.TrimSpace(pattern) + suffix
	}
	return all
}
