#!/usr/bin/env bash
# Renders the man page, and completes command lines in each shell.
# shellcheck source=tests/package/common.sh
source "$(dirname "$0")/common.sh"
manuals=$build/packaging sluice=$build/bin/sluice
export HOME=$work
touch own-rules.yaml

groff -man -Tascii -P-cbou -ww -rLL=200n "$manuals/sluice.1" >page 2>warnings
expect '' cat warnings
mapfile -t commands < <("$sluice" --help | sed -n '/^Subcommands/,$s/^  \([a-z]\+\) .*/\1/p')
((${#commands[@]} > 10)) || fail "--help lists only ${commands[*]}"
for command in "${commands[@]}"; do
  sed -n "/^   sluice $command\b/,/^   sluice /p" page >section
  grep -q "sluice $command" section || fail "the man page lacks $command"
  for option in $("$sluice" "$command" --help | grep -oP '^  (-\w,)?\K--(?!help)[a-z-]+'); do
    grep -qe "$option" section || fail "the man page lacks $command $option"
  done
done

# Each prints what its shell offers for the last word of a line.
in_bash() (
  set +eu
  # shellcheck source=/dev/null
  source "$manuals/sluice"
  # shellcheck disable=SC2317
  compopt() { compgen -f -- "${COMP_WORDS[-1]}"; }
  read -ra COMP_WORDS <<<"$1"
  COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
  _sluice
  echo "${COMPREPLY[*]}"
)

in_fish() {
  # shellcheck disable=SC2016
  PATH=$build/bin:$PATH fish --no-config -c 'source $argv[1]; complete -C $argv[2]' \
    "$manuals/sluice.fish" "$1" | cut -f 1
}

in_zsh() { zsh -f "$checkout/tests/package/complete.zsh" "$manuals" "$1"; }

for shell in in_bash in_fish in_zsh; do
  expect explain $shell 'sluice expl'
  expect own-rules.yaml $shell 'sluice serve own'
  expect --threads $shell 'sluice serve own-rules.yaml --thr'
  expect rollback $shell 'sluice rules --address here own-rules.yaml roll'
  expect local $shell 'sluice init --behind lo'
  expect callback $shell 'sluice init login sms ca'
done
