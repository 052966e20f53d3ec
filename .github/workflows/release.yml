# A tag such as v0.1.0 becomes a release, with a binary for each platform and the crate's archive.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  binary:
    strategy:
      matrix:
        include:
          # The oldest runners, so that the binaries ask for an old C library.
          - {runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu}
          - {runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu}
          - {runner: macos-14, target: aarch64-apple-darwin}
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: cargo build --release --locked
      - name: The tag names this version
        run: test "$(target/release/rollcheck --version)" = "rollcheck ${GITHUB_REF_NAME#v}"
      - name: It runs a scenario
        if: runner.os == 'Linux'
        run: target/release/rollcheck run --profile deployment --tag smoke
      - run: |
          mkdir dist
          cp target/release/rollcheck .
          tar -czf "dist/rollcheck-$GITHUB_REF_NAME-$TARGET.tar.gz" rollcheck LICENSE README.md
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist

  release:
    needs: binary
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: cargo package --locked
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          cp target/package/rollcheck-*.crate dist
          (cd dist && sha256sum -- * >../SHA256SUMS)
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/* SHA256SUMS
