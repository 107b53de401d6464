version: 2
builds:
  - main: ./cmd/bulkhead
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: [-s -w]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
archives:
  - files: [LICENSE, README.md, docs/*, examples/**/*]
checksum:
  name_template: checksums.txt
dockers:
  # IMAGE is the repository to push to, such as registry.example.com/bulkhead.
  - dockerfile: Containerfile
    image_templates: ["{{ .Env.IMAGE }}:{{ .Tag }}"]
    build_flag_templates: [--build-arg=BINARY=bulkhead]
