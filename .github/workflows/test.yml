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
  newest-bd:
    runs-on: ubuntu-latest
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
          GH_TOKEN: ${{ github.token }}
        run: |
          gh release download --repo gastownhall/beads \
            --pattern 'beads_*_linux_amd64.tar.gz' --pattern checksums.txt
          sha256sum --check --ignore-missing checksums.txt
          tar --extract --file beads_*_linux_amd64.tar.gz bd
          ./bd version
          # Named by BD, it is used or the tests fail: they never fall back to another.
          echo "BD=$PWD/bd" >>"$GITHUB_ENV"

      - run: make test
