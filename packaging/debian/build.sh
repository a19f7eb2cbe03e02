#!/usr/bin/env bash
# Makes the Debian packages of BUILD_DIR in OUTPUT_DIR, and prints their paths.
set -euo pipefail
umask 022
build=$(realpath "$1")
mkdir -p "$2"
output=$(realpath "$2")
here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

version=$(sed -n 's/^Version: //p' "$build/sluice.pc")
soversion=${version%.*}
library=libsluice$soversion

# dpkg's tools read the packages' descriptions and version from here.
mkdir debian
sed "s/@soversion@/$soversion/" "$here/control" >debian/control
cat >debian/changelog <<END
sluice ($version) unstable; urgency=medium

  * Version $version.

 -- $(sed -n 's/^Maintainer: //p' debian/control)  $(date -R -d "@${SOURCE_DATE_EPOCH:-$EPOCHSECONDS}")
END

# stage PACKAGE COMPONENT
stage() {
  local root=debian/$1 docs=debian/$1/usr/share/doc/$1
  cmake --install "$build" --prefix "$work/$root/usr" --component "$2" --strip >/dev/null
  mkdir -p "$root/DEBIAN" "$docs"
  # All in one file, since slim container images drop every other document.
  { cat "$here/copyright" && (cd licences/share/doc/sluice && tail -v -n +1 NOTICE notices/*); } \
    >"$docs/copyright"
  gzip -9n <debian/changelog >"$docs/changelog.gz"
}

# seal PACKAGE [BINARY]
seal() {
  local root=debian/$1
  chmod -R u+w,go-w,a+rX "$root"
  [[ -z ${2:-} ]] || dpkg-shlibdeps -T"$1.substvars" "$root/$2"
  (cd "$root" && find . -type f ! -path './DEBIAN/*' ! -path './etc/*' -printf '%P\0' |
    sort -z | xargs -0 md5sum >DEBIAN/md5sums)
  dpkg-gencontrol -p"$1" -P"$root" -T"$1.substvars"
  local file
  file=$output/${1}_${version}_$(dpkg --print-architecture).deb
  dpkg-deb --root-owner-group -Zgzip --build "$root" "$file" >/dev/null
  echo "$file"
}

cmake --install "$build" --prefix "$work/licences" --component licences >/dev/null

stage sluice command
root=debian/sluice
gzip -9n $root/usr/share/man/man1/sluice.1
mv $root/usr/share/zsh/{site-functions,vendor-completions}
install -D -m 644 -t $root/lib/systemd/system "$here/sluice.service"
mkdir -p $root/etc/sluice
# shellcheck disable=SC2016
echo '# yaml-language-server: $schema=/usr/share/sluice/rules.schema.json' |
  cat - $root/usr/share/doc/sluice/examples/rules.yaml >$root/etc/sluice/rules.yaml
echo /etc/sluice/rules.yaml >$root/DEBIAN/conffiles
for script in postinst prerm postrm; do install "$here/sluice.$script" $root/DEBIAN/$script; done
seal sluice usr/bin/sluice

stage "$library" library
echo 'activate-noawait ldconfig' >"debian/$library/DEBIAN/triggers"
echo "libsluice $soversion $library (>= $version)" >"debian/$library/DEBIAN/shlibs"
seal "$library" "usr/lib/libsluice.so.$version"

stage libsluice-dev development
seal libsluice-dev
