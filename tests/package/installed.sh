#!/usr/bin/env bash
# Installs the build, moves it, and builds programs against it with CMake and pkg-config.
# shellcheck source=tests/package/common.sh
source "$(dirname "$0")/common.sh"

cmake --install "$build" --prefix first >/dev/null
mv first prefix
prefix=$work/prefix
examples=$prefix/share/doc/sluice/examples
refute grep -rlF -e "$checkout" -e "$work" prefix/lib/{cmake,pkgconfig}

prefix/bin/sluice init login --behind none
expect "# yaml-language-server: .schema=$(realpath -e prefix/share/sluice/rules.schema.json)" head -1 rules.yaml

cmake -S "$examples/library" -B by-cmake -G Ninja -DCMAKE_PREFIX_PATH="$prefix"
cmake --build by-cmake
expect_policy by-cmake/library_example
# It looked for no other package.
expect 'sluice_DIR' grep -oE '^\w+_DIR\b' <(grep ':PATH=\|:FILEPATH=' by-cmake/CMakeCache.txt)

read -ra flags < <(PKG_CONFIG_LIBDIR=$prefix/lib/pkgconfig pkg-config --cflags --libs sluice)
c++ -std=c++20 "$examples/library/main.cpp" "${flags[@]}" -o by-pkg-config
expect_policy env LD_LIBRARY_PATH="$prefix/lib" ./by-pkg-config

# configure_component NAME [OPTION...]
configure_component() {
  cmake -S "$checkout/tests/package/components" -B "$1" -G Ninja -DCMAKE_PREFIX_PATH="$prefix" \
    -DEXAMPLES="$examples/adapters" -DCOMPONENT="$1" "${@:2}"
}
configure_component httplib
cmake --build httplib
refute grep -iE '^(boost|grpc|drogon|crow)_DIR' httplib/CMakeCache.txt
configure_component beast
configure_component grpc
refute configure_component crow -DCMAKE_DISABLE_FIND_PACKAGE_Crow=ON 2>errors
grep -q 'component crow' errors || fail "no reason is given: $(<errors)"
