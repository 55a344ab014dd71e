#!/bin/sh
# Packs one npm package into the current folder.
#
#   pack.sh                  the package that people install, which depends on one for each platform
#   pack.sh PLATFORM BINARY  that of a platform, such as linux-x64
set -eu

top=$(cd "$(dirname "$0")/../.." && pwd)
field() { sed -n "s/^$1 = \"\(.*\)\"/\1/p" "$top/Cargo.toml" | head -n 1; }
name=$(field name) version=$(field version)
package=$(mktemp -d)
trap 'rm -rf "$package"' EXIT

echo '{}' >"$package/package.json"
set_field() { (cd "$package" && npm pkg set "$@"); }
set_field "version=$version" "description=$(field description)" "license=$(field license)"
cp "$top/LICENSE" "$package"
if [ $# = 0 ]; then
    install "$top/packaging/npm/launcher.sh" "$package/$name"
    cp "$top/README.md" "$package"
    set_field "name=$name" "bin.$name=$name"
    for platform in linux-x64 linux-arm64 darwin-x64 darwin-arm64; do
        set_field "optionalDependencies.$name-$platform=$version"
    done
else
    install "$2" "$package/$name"
    set_field "name=$name-$1" "os[]=${1%-*}" "cpu[]=${1#*-}"
fi
npm pack --silent "$package"
