#!/bin/sh
# usage: unpack-package.sh PACKAGE FOLDER
# Unpack a Debian package without installing it, so that none of its scripts run.
set -eu

package=$1
folder=$2
mkdir -p "$(dirname "$folder")"
work=$(mktemp -d "$folder.XXXXXX")
trap 'rm -rf "$work"' EXIT

download() {
    (cd "$work" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$package")
}

echo "Downloading the Debian package $package" >&2
if ! download; then
    # A new machine has no package lists yet, and an old one has stale ones.
    if [ "$(id -u)" -eq 0 ]; then apt-get -qq update; else sudo apt-get -qq update; fi
    download
fi
dpkg-deb --extract "$work"/*.deb "$work/root"
touch "$work/root"
mv -T "$work/root" "$folder"
