#!/bin/bash
# usage: build-ovmf.sh EDK2_SOURCE FOLDER
# Build OVMF and its Shell with symbols, in a copy of the source. Takes about four CPU minutes.
# The firmware is FOLDER/Build/OvmfX64/RELEASE_GCC5/FV/OVMF.fd. Running it again rebuilds what changed.
set -e

source=$1
folder=$2
jobs=${JOBS:-$(nproc)}

[[ -d $folder ]] || cp -a "$source" "$folder"
cd "$folder"
unset MAKEFLAGS MAKELEVEL CC CFLAGS
export PYTHON_COMMAND=/usr/bin/python3

build_firmware() {
    make -j"$jobs" -C BaseTools/Source/C || return
    # shellcheck disable=SC1091 # part of EDK2
    source edksetup.sh || return
    # Debian's patched Shell needs the Secure Boot libraries.
    build -a X64 -t GCC5 -b RELEASE -p OvmfPkg/OvmfPkgX64.dsc -n "$jobs" \
        -DFD_SIZE_4MB -DSECURE_BOOT_ENABLE=TRUE
}

echo "Building OVMF in $folder" >&2
if ! build_firmware >build.log 2>&1; then
    tail -n 30 build.log >&2
    exit 1
fi
