#!/bin/sh
# Builds each kind of package from HEAD, installs it outside the checkout, and takes campaigns to main with it.
# The builds are debug ones, since only the packaging is under test.
set -eu

top=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export CARGO_TARGET_DIR="$top/target"

try() {
    echo "== installed by $1"
    BINARY=$scratch/$1/bin/pipeline-transition cargo xtask demo-run >"$scratch/log" 2>&1 || {
        cat "$scratch/log"
        exit 1
    }
}
cd "$top"

python3 -m venv "$scratch/pip"
"$scratch/pip/bin/pip" install --quiet maturin
"$scratch/pip/bin/maturin" build --quiet --compatibility linux --out "$scratch"
"$scratch/pip/bin/pip" install --quiet --no-index "$scratch"/*.whl
try pip

platform=$(node --print 'process.platform + "-" + process.arch')
(
    cd "$scratch"
    "$top/packaging/npm/pack.sh"
    "$top/packaging/npm/pack.sh" "$platform" pip/bin/pipeline-transition
    npm install --silent --global --offline --ignore-scripts --prefix npm ./*.tgz
)
try npm

cargo package --quiet --locked --no-verify --allow-dirty --package pipeline-transition --target-dir "$scratch"
tar -xzf "$scratch"/package/*.crate -C "$scratch/package"
cargo install --quiet --debug --locked --root "$scratch/crate" --path "$scratch"/package/pipeline-transition-*/
try crate

cargo install --quiet --debug --locked --root "$scratch/git" --git "file://$top" --rev "$(git rev-parse HEAD)" pipeline-transition
try git
