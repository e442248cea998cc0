# docs/operations.md says how to run this. Paths are relative to the repository's root.
version: 2
project_name: callboard

builds:
  # The Go toolchain records the tag in the binary, so no linker flag sets the version.
  - main: ./cmd/callboard
    env: [CGO_ENABLED=0]
    flags: [-trimpath, -buildvcs=true]
    ldflags: [-s -w]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - files: [LICENSE, README.md, CHANGELOG.md, docs/*, docs/internals/*]

nfpms:
  - formats: [deb]
    file_name_template: "{{ .ConventionalFileName }}"
    description: Self-hosted MCP server for the traces of AI agents
    homepage: https://github.com/callboard/callboard
    maintainer: The Callboard authors <callboard@users.noreply.github.com>
    license: Apache-2.0
    section: net
    dependencies: [passwd, init-system-helpers]
    recommends: [ca-certificates]
    contents:
      - src: .packaging/deb/callboard.service
        dst: /usr/lib/systemd/system/callboard.service
        file_info: {mode: 0644}
      - src: .packaging/deb/callboard.env
        dst: /etc/callboard/callboard.env
        type: config|noreplace
        file_info: {mode: 0600}
      - src: LICENSE
        dst: /usr/share/doc/callboard/copyright
      - src: README.md
        dst: /usr/share/doc/callboard/README.md
      - src: docs
        dst: /usr/share/doc/callboard/docs
        type: tree
    scripts:
      postinstall: .packaging/deb/postinst
      preremove: .packaging/deb/prerm
      postremove: .packaging/deb/postrm

# CHANGELOG.md is written for users; a list of commits is not.
changelog:
  disable: true
