#!/bin/sh
# Becomes the binary in this platform's package. Node is not started: the guard runs before every
# tool call, and a signal must reach the program itself.
case $(uname -sm) in
"Linux x86_64") platform=linux-x64 ;;
"Linux aarch64") platform=linux-arm64 ;;
"Darwin x86_64") platform=darwin-x64 ;;
"Darwin arm64") platform=darwin-arm64 ;;
*) platform=unsupported ;;
esac

# Look where Node would: in the node_modules of each folder above this file.
folder=$(readlink -f -- "$0")
while [ -n "$folder" ]; do
    folder=${folder%/*}
    binary=$folder/node_modules/pipeline-transition-$platform/pipeline-transition
    [ ! -x "$binary" ] || exec "$binary" "$@"
done
echo "error: the package pipeline-transition-$platform is missing. Install again with optional dependencies, or build it with cargo." >&2
exit 3
