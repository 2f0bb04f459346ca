#!/bin/sh
# usage: unpack-source.sh PACKAGE FOLDER
# Unpack a Debian source package, patches applied. It comes from the mirrors that apt already uses,
# through a private list of sources, so the system's own settings stay as they are.
set -eu

package=$1
folder=$2
mkdir -p "$(dirname "$folder")"
work=$(mktemp -d "$(realpath "$folder").XXXXXX")
trap 'rm -rf "$work"' EXIT

list_mirrors() {
    # shellcheck disable=SC2016 # apt expands these names
    apt-get indextargets --format '$(REPO_URI) $(RELEASE) $(COMPONENT)' \
        'Created-By: Packages' 'Origin: Debian' | sort -u | sed 's/^/deb-src /' >"$work/sources.list"
    [ -s "$work/sources.list" ]
}

private_apt() {
    (cd "$work" && apt-get -qq -o APT::Sandbox::User="$(id -un)" -o Dir::Cache="$work" \
        -o Dir::State::Lists="$work/lists" -o Dir::Etc::SourceList="$work/sources.list" \
        -o Dir::Etc::SourceParts=- "$@")
}

echo "Downloading the Debian source package $package" >&2
if ! list_mirrors; then
    # A new machine has no package lists yet.
    if [ "$(id -u)" -eq 0 ]; then apt-get -qq update; else sudo apt-get -qq update; fi
    list_mirrors
fi
mkdir -p "$work/lists/partial"
private_apt update
if ! private_apt --download-only source "$package" >/dev/null 2>&1; then
    # Some mirrors lack files of an older release's source. The next release's will do.
    rm -f "$work"/*.dsc
    sed -i -n 's/ bookworm / trixie /p' "$work/sources.list"
    private_apt update
    private_apt --download-only source "$package" >/dev/null
fi
dpkg-source -q --extract "$work"/*.dsc "$work/root" >/dev/null
touch "$work/root"
mv -T "$work/root" "$folder"
