#!/usr/bin/env bats
# The README's commands, on new installs of Debian that have only git and make. Each takes root,
# through sudo if need be, and about 4 GB under build/ while it runs.
#
# On the release that this machine runs, the rest of the suite has passed already, so only the boots
# of that release's loaders are repeated. clang-tidy sees one file for each side. With WHOLE=1,
# `make test` and `make lint` run in full on both.

load ../support/common

as_root() {
    if ((EUID)); then sudo "$@"; else "$@"; fi
}

# Mounts and processes end with the command, however it ends.
isolated() {
    as_root unshare --mount --pid --fork --kill-child "$@"
}

# inside COMMAND...: in the new install's copy of the tree, with none of this run's settings.
inside() {
    # shellcheck disable=SC2016 # the inner shell expands these
    isolated sh -ec 'mount --rbind /dev "$0/dev"; mount -t proc proc "$0/proc"; chroot "$0" "$@"' \
        "$INSTALL" env -i -C /pmckit HOME=/root PATH=/usr/sbin:/usr/bin "$@" 3>&-
}

install_release() {
    INSTALL=$(mktemp -d "$BUILD/$1.XXXXXX")
    chmod 755 "$INSTALL"
    run -0 isolated debootstrap --variant=minbase --include=git,make "$1" "$INSTALL" ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"}
    git -C "$ROOT" ls-files -z --cached --others --exclude-standard |
        tar -C "$ROOT" --null --files-from - --ignore-failed-read -c |
        as_root tar -C "$INSTALL" --one-top-level=pmckit --no-same-owner -x
    inside git init --quiet
    inside git add .
}

teardown() {
    [[ -z ${INSTALL-} ]] || as_root rm -rf --one-file-system "$INSTALL"
}

makes_cleanly() {
    run -0 inside make JOBS="${JOBS:-1}" "$@"
    lacks "${output,,}" warning:
}

check_release() {
    local tests=() lint=()
    if [[ -z ${WHOLE-} ]]; then
        lint=(LINT_FILES='host/cli/main.c vpmu/rom/uefi.c scripts/install-packages.sh')
        if grep -qx "VERSION_CODENAME=$1" /etc/os-release; then
            tests=(ONLY=loaders)
        fi
    fi
    install_release "$1"

    makes_cleanly demo
    contains "$output" has_divisor
    makes_cleanly test "${tests[@]}"
    contains "${lines[-1]}" " passed, 0 failed"

    makes_cleanly deb
    inside sh -c 'dpkg --install build/pmckit_*.deb'
    run -0 inside pmckit report build/demo.pmclog
    contains "$output" has_divisor

    makes_cleanly lint "${lint[@]}"
    makes_cleanly format
    inside git diff --exit-code
}

@test "Debian 12 runs the demo, the tests and the linters, and installs the package" {
    check_release bookworm
}

@test "Debian 13 runs the demo, the tests and the linters, and installs the package" {
    check_release trixie
}
