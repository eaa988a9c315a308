# Pushing a tag such as v0.1.0 drafts a release with an archive for each platform.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  archive:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      # A static binary runs on systems that are older than the runner.
      - run: sudo apt-get update && sudo apt-get install --yes musl-tools
      - run: cargo xtask dist --static
      - name: Deploy an example from the archive
        run: |
          tar -xzf dist/*.tar.gz -C "$RUNNER_TEMP" --strip-components 1
          cd "$RUNNER_TEMP"
          test "$(readelf --program-headers isoform | grep --count INTERP)" = 0
          test "$(./isoform --version)" = "isoform ${GITHUB_REF_NAME#v}"
          ./isoform -C examples/hello up --yes
          ./isoform -C examples/hello destroy --yes
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist/

  draft:
    needs: archive
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes isoform-*
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
