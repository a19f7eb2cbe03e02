#!/usr/bin/env bash
# Makes the Debian packages and uses them. Root installs and purges them, unless the machine has a
# Sluice of its own to lose; otherwise they are unpacked.
# shellcheck source=tests/package/common.sh
source "$(dirname "$0")/common.sh"

"$checkout/packaging/debian/build.sh" "$build" packages
library=$(dpkg-deb -f packages/libsluice[0-9]*.deb Package)
packages=(sluice libsluice-dev "$library")
expect '.*libssl3 .*' dpkg-deb -f packages/sluice_*.deb Depends
expect "$library \(= [0-9.]+\)" dpkg-deb -f packages/libsluice-dev_*.deb Depends
expect /etc/sluice/rules.yaml dpkg-deb -I packages/sluice_*.deb conffiles

root=$work/root pids=() as_service=()
clean_up() {
  ((${#pids[@]} == 0)) || kill "${pids[@]}" 2>/dev/null || true
  wait
  [[ -n $root ]] || { dpkg --purge "${packages[@]}" && deluser --quiet --system sluice; }
  rm -rf "$work"
}
trap clean_up EXIT

has_sluice() {
  getent passwd sluice || dpkg-query -W sluice 'libsluice*' 2>/dev/null | grep -E '\s[0-9]' ||
    compgen -G '/etc/sluice' || compgen -G '/etc/default/sluice' || compgen -G '/var/l[io][bg]/sluice'
}

if ((EUID == 0)) && ! has_sluice; then
  root=''
  dpkg -i packages/*.deb
  expect 'root sluice 640' stat -c '%U %G %a' /etc/default/sluice
  refute compgen -G '/etc/systemd/system/*/sluice.service'
  refute grep -sl "^Uid:\s*$(id -u sluice)\s" /proc/[0-9]*/status
  # shellcheck source=/dev/null
  source /etc/default/sluice
  expect '[0-9a-f]{64}' echo "$SLUICE_ADMIN_TOKEN"
  install -d -o sluice state
  chmod 755 "$work"
  as_service=(setpriv --reuid=sluice --regid=sluice --clear-groups --no-new-privs)
else
  echo "The packages are unpacked, not installed, so their scripts do not run."
  for package in packages/*.deb; do dpkg-deb -x "$package" "$root"; done
  SLUICE_ADMIN_TOKEN=token-of-this-test-$RANDOM$RANDOM
fi
export SLUICE_ADMIN_TOKEN STATE_DIRECTORY=$work/state
sluice=$root/usr/bin/sluice rules=$root/etc/sluice/rules.yaml
expect '.*Chart.js Contributors.*Permission is hereby granted.*' cat "$root/usr/share/doc/sluice/copyright"
"$sluice" check "$rules"
"$sluice" check "$checkout/packaging/docker/sluice/rules.yaml"

# await_port LOG WORDS: prints the port that follows the words.
await_port() {
  until [[ $(<"$1") =~ "$2"127\.0\.0\.1:([0-9]+) ]]; do
    kill -0 "${pids[-1]}" || fail "$(<"$1")"
    sleep 0.05
  done
  echo "${BASH_REMATCH[1]}"
}

touch service.log sluice.log
"$build/bin/demo_service" 0 2>service.log &
pids+=($!)
# The example rules, on ports of this test's own.
sed -i -e 's|^listen: [^ ]*|listen: 127.0.0.1:0|' -e '/^#\? \?admin:/d' \
  -e "s|^upstream: [^ ]*|upstream: http://127.0.0.1:$(await_port service.log 'listening on ')|" \
  -e '/^policies:/i admin: { listen: 127.0.0.1:0, token: { env: SLUICE_ADMIN_TOKEN } }' "$rules"
read -ra start < <(sed -n "/^ExecStart=/{s/^ExecStart=/ /; s| /| $root/|g; p}" \
  "$root/lib/systemd/system/sluice.service")
"${as_service[@]}" "${start[@]}" 2>sluice.log &
pids+=($!)
port=$(await_port sluice.log 'listening on ')
admin=127.0.0.1:$(await_port sluice.log 'dashboard at http://')

send_code() {
  curl -s --noproxy '*' -o /dev/null -w '%{http_code}' "http://127.0.0.1:$port/sms/send" -d "mobile=$1"
}
expect 200 send_code 13800000000
expect 429 send_code +86-138-0000-0000

"$sluice" rules "$rules" show --address "$admin" | sed 's|POST /register|POST /join|' >edited.yaml
"$sluice" rules "$rules" apply edited.yaml --address "$admin"
grep -q 'POST /join' "$rules" || fail "the admin API did not rewrite the rule file"

read -ra flags < <(PKG_CONFIG_PATH=$root/usr/lib/pkgconfig pkg-config --cflags --libs sluice)
c++ -std=c++20 "$root/usr/share/doc/sluice/examples/library/main.cpp" "${flags[@]}" -o program
expect_policy env ${root:+LD_LIBRARY_PATH="$root/usr/lib"} ./program

[[ -z $root ]] || exit 0
# An upgrade keeps the token and the edited rules.
kept=$(cat /etc/default/sluice "$rules")
dpkg -i packages/sluice_*.deb
[[ $(cat /etc/default/sluice "$rules") == "$kept" ]] || fail "an upgrade changed the settings"
# What root writes there, the service can read.
"$sluice" init callback --behind local --output "$rules" --force
"${as_service[@]}" "$sluice" check "$rules"
rm /etc/sluice/partner.secret
dpkg --purge sluice
refute ls -d /etc/sluice 2>/dev/null
refute test -e /etc/default/sluice
