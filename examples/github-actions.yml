# Gates a pull request on its controller against the base's, in four shards. Set the repository
# variables ROLLCHECK_GIT and ROLLCHECK_REV, and put in your own profile and build.
name: rollcheck

on: pull_request

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          path: head
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: base
      - uses: actions/setup-go@v5
        with:
          go-version-file: head/go.mod
          cache-dependency-path: head/go.sum
      - name: Build base and head
        run: |
          go build -C base -o ../tools/bin/base .
          go build -C head -o ../tools/bin/head .
      - name: Install rollcheck
        env:
          ROLLCHECK_GIT: ${{ vars.ROLLCHECK_GIT }}
          ROLLCHECK_REV: ${{ vars.ROLLCHECK_REV }}
        run: cargo install --locked --git "$ROLLCHECK_GIT" --rev "$ROLLCHECK_REV" --root tools rollcheck
      # An artifact would lose the programs' modes.
      - run: tar -cf tools.tar tools/bin
      - uses: actions/upload-artifact@v4
        with:
          name: tools
          path: tools.tar

  shard:
    needs: build
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    env:
      SHARD: ${{ matrix.shard }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: base
      - uses: actions/download-artifact@v4
        with:
          name: tools
      - run: tar -xf tools.tar && echo "$PWD/tools/bin" >>"$GITHUB_PATH"
      # The gate speaks for all the shards, and refuses if one has left no report.
      - continue-on-error: true
        run: |
          unset GITHUB_ACTIONS GITHUB_STEP_SUMMARY
          rollcheck run --profile cloneset --shard "$SHARD/4" --out results \
            --controller-bin tools/bin/head --base-bin tools/bin/base --base-set source=base
      - uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: results

  gate:
    needs: shard
    # A job that is skipped counts as a passed check.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/download-artifact@v4
      - run: tar -xf tools/tools.tar && echo "$PWD/tools/bin" >>"$GITHUB_PATH"
      - run: rollcheck merge shard-* --out results
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: rollcheck-results
          path: results
