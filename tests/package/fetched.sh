#!/usr/bin/env bash
# Builds a program with FetchContent, from a git repository of the sources as they are now.
# shellcheck source=tests/package/common.sh
source "$(dirname "$0")/common.sh"

mkdir repository
tar -C "$checkout" --anchored --exclude=./build --exclude=./.git -c . | tar -C repository -x
export GIT_CONFIG_GLOBAL=/dev/null
git -C repository init -q -b main
git -C repository add .
git -C repository -c user.name=test -c user.email=test@localhost commit -qm Sources

cmake -S repository/examples/library -B program -G Ninja -DCMAKE_EXPORT_COMPILE_COMMANDS=ON \
  -DSLUICE_URL="file://$work/repository" -DSLUICE_TAG=main -DCMAKE_DISABLE_FIND_PACKAGE_gRPC=ON

# The project gets the library's sources united, and nothing else of ours.
refute grep -E '^(CLI11|GTest|ZLIB|nghttp2|SLUICE_(CHART_JS|PROTOZERO)|CMAKE_UNITY|CMAKE_INSTALL_LIBDIR)' \
  program/CMakeCache.txt
refute grep -E 'sluice-(src|build)/(server|tests|bench|examples)' program/compile_commands.json
expect '[^"]*"command": "[^"]*main\.cpp",' grep -e -Werror program/compile_commands.json
grep -q unity_guard_cxx program/compile_commands.json || fail "the library is not a unity build"

cmake --build program --parallel "$(nproc)"
expect_policy program/library_example
cmake --install program --prefix installed
refute test -e installed

# add_subdirectory gives the same, and an adapter's target reaches the project that includes it.
cmake -S repository/tests/package/components -B adapted -G Ninja -DSOURCES="$work/repository" \
  -DEXAMPLES="$work/repository/examples/adapters" -DCOMPONENT=httplib
expect '.*libsluice\.a.*cpp-httplib.*' ninja -C adapted -t commands -s example
