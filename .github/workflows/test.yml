name: Test

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    # A new bd can break us with no change here.
    - cron: "17 5 * * 1"

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Install the oldest supported Rust
        run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95

      # Ubuntu restricts them, and both the harness tests and the harnesses' sandboxes make them.
      - name: Allow user namespaces
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0

      - run: .ci/run

  newest-bd:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { system: Linux, runner: ubuntu-latest, archive: linux_amd64 }
          - { system: macOS, runner: macos-latest, archive: darwin_arm64 }
    name: ${{ matrix.system }}, newest bd
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Install Rust
        run: rustup toolchain install stable --profile minimal && rustup default stable

      - name: Install the newest released bd
        working-directory: ${{ runner.temp }}
        env:
          ARCHIVE: ${{ matrix.archive }}
          GH_TOKEN: ${{ github.token }}
        run: |
          gh release download --repo gastownhall/beads \
            --pattern "beads_*_$ARCHIVE.tar.gz" --pattern checksums.txt
          shasum --algorithm 256 --check --ignore-missing checksums.txt
          tar --extract --file beads_*.tar.gz bd
          ./bd version
          # Named by BD, it is used or the tests fail: they never fall back to another.
          echo "BD=$PWD/bd" >>"$GITHUB_ENV"

      # On macOS, this is the only proof of the sandbox there.
      - run: make test test-slow
