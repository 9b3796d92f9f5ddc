# Runs the tests on each system that epicloop is released for. Those that need the
# real hosts are skipped here: .ci/run, which needs Debian, runs them all.
name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash # on Windows this puts the sh of Git for Windows on the PATH
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: go vet ./...
      - run: go test -timeout=45m ./...

      - name: Run the demo with no sh on the PATH
        if: runner.os == 'Windows'
        shell: pwsh
        run: |
          go build -o "$env:RUNNER_TEMP/my tools/" ./cmd/epicloop
          $env:PATH = "$env:ProgramFiles\Git\cmd;$env:SystemRoot\System32"
          & "$env:RUNNER_TEMP/my tools/epicloop.exe" demo
