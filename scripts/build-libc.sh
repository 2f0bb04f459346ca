#!/bin/bash
# usage: build-libc.sh newlib|picolibc SOURCE PREFIX
# Build a C library for a bare x86-64 kernel, from Debian's source, into PREFIX/include and PREFIX/lib.
set -eu

kind=$1
source=$(realpath "$2")
prefix=$(realpath -m "$3")
work=$(mktemp -d)
trap '(($?)) && tail -n 20 "$work/log" >&3; rm -rf "$work"' EXIT
echo "Building $kind in $3" >&2
cd "$work"
exec 3>&2 >log 2>&1
unset MAKEFLAGS

if [[ $kind == newlib ]]; then
    tar -xf "$source"/usr/src/newlib/newlib-*.tar.xz --one-top-level=source --strip-components=1
    compiler="gcc -nostdinc -isystem $(gcc -print-file-name=include) -U__linux__ -U__linux -Ulinux -U__unix__ -U__gnu_linux__"
    source/newlib/configure --host=x86_64-elf --build=x86_64-linux-gnu --prefix="$work/out" --disable-multilib \
        --disable-newlib-supplied-syscalls CC="$compiler" AR=ar RANLIB=ranlib \
        CFLAGS="-O2 -g -ffreestanding -fno-pie -fno-stack-protector"
    make -j"${JOBS:-2}"
    make install
    mkdir -p "$(dirname "$prefix")"
    mv out/x86_64-elf "$prefix"
else
    cat >cross.txt <<END
[binaries]
c = ['gcc', '-nostdlib', '-fno-pie', '-static', '-fno-stack-protector']
ar = 'ar'
strip = 'strip'
[host_machine]
system = 'none'
cpu_family = 'x86_64'
cpu = 'x86_64'
endian = 'little'
[properties]
skip_sanity_check = true
END
    meson setup out "$source" --cross-file cross.txt --prefix="$prefix" -Dspecsdir=none -Dmultilib=false \
        -Dpicocrt=false -Dsemihost=false -Dthread-local-storage=false -Dbuildtype=debugoptimized
    ninja -C out -j"${JOBS:-2}" install
fi
