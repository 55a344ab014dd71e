name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-musl, npm: linux-x64 }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl, npm: linux-arm64 }
          - { runner: macos-15, target: aarch64-apple-darwin, npm: darwin-arm64 }
          - { runner: macos-15-intel, target: x86_64-apple-darwin, npm: darwin-x64 }
    runs-on: ${{ matrix.runner }}
    env:
      CARGO_BUILD_TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install stable --profile minimal --target "$CARGO_BUILD_TARGET"
      - name: Build the archive
        run: |
          name=pipeline-transition-$GITHUB_REF_NAME-$CARGO_BUILD_TARGET
          make install CARGO="cargo +stable" PREFIX="$PWD/$name"
          test "$("$name/bin/pipeline-transition" --version)" = "pipeline-transition ${GITHUB_REF_NAME#v}"
          cp LICENSE README.md "$name"
          tar -czf "$name.tar.gz" "$name"
          packaging/npm/pack.sh "${{ matrix.npm }}" "$name/bin/pipeline-transition"
      - name: Build the wheel
        env:
          RUSTUP_TOOLCHAIN: stable
        run: |
          python3 -m venv target/maturin
          target/maturin/bin/pip install maturin
          # A static binary suits systems with glibc and with musl alike.
          case $RUNNER_OS in Linux) set -- --compatibility manylinux_2_17 musllinux_1_1 ;; esac
          target/maturin/bin/maturin build --release --target "$CARGO_BUILD_TARGET" --out . "$@"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: |
            *.tar.gz
            *.tgz
            *.whl

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - run: packaging/npm/pack.sh
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum -- *.tar.gz *.tgz *.whl >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes -- *.tar.gz *.tgz *.whl SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
