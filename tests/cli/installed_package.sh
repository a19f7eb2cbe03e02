#!/usr/bin/env bash
# Installs BUILD_DIR into a new prefix, then builds and runs EXAMPLE_DIR against it.
set -euo pipefail
build=$1 example=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cmake --install "$build" --prefix "$work/prefix"
"$work/prefix/bin/sluice" --version
cmake -S "$example" -B "$work/build" -G Ninja -DCMAKE_PREFIX_PATH="$work/prefix"
cmake --build "$work/build"

output=$("$work/build/library_example")
echo "$output"
expected=$'^user admitted\ncode sent\nwait [1-9][0-9]?s$'
[[ $output =~ $expected ]]
