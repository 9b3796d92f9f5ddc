version: 2
project_name: epicloop

builds:
  - main: ./cmd/epicloop
    binary: bin/epicloop # where Claude Code looks for a plugin's programs
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    # Inlining in our own packages would add over 700 KB, and put Windows past the limit of 12 MB.
    gcflags: ["epicloop/...=-l"]
    # -funcalign=16 takes 90 KB of padding out of the x86-64 binaries.
    ldflags: ["-s -w -funcalign=16 -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    hooks:
      post: go run ./.ci/plugin {{ .Version }} {{ .Os }} dist/plugin_{{ .Os }}_{{ .Arch }}

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - README.md
      - LICENSE*
      - docs
      - src: dist/plugin_{{ .Os }}_{{ .Arch }}
        dst: .

checksum:
  name_template: checksums.txt
