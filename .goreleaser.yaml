version: 2
project_name: epicloop

builds:
  - main: ./cmd/epicloop
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    # Not inlining our own packages saves 0.4 MB, which keeps Windows under 10 MB.
    gcflags: ["epicloop/...=-l"]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [README.md, LICENSE*, docs/**/*]

checksum:
  name_template: checksums.txt
