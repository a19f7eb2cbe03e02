# shellcheck shell=bash disable=SC2034
# Sourced by each test, whose argument is the build directory. It then works in a new directory.
set -euo pipefail
build=$(realpath "$1")
checkout=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# expect PATTERN COMMAND...: all that the command prints matches the extended regular expression.
expect() {
  local pattern=$1 output
  shift
  output=$("$@") || fail "$* exited with $?: $output"
  [[ $output =~ ^($pattern)$ ]] || fail "$* printed '$output', not '$pattern'"
}

# refute COMMAND...
refute() {
  if "$@"; then fail "$* succeeded"; fi
}

# expect_policy COMMAND...: a build of examples/library sends one code, and refuses the second.
expect_policy() {
  expect $'user admitted\ncode sent\nwait [1-9][0-9]?s' "$@"
}
