#!/bin/bash
# usage: make-linux-disk.sh FOLDER KERNEL BUSYBOX GRUB_MODULES
# Make an ESP on which GRUB boots Linux into tests/full/linux/init.sh, with this machine's perf.
set -euo pipefail

disk=$1 kernel=$2 busybox=$3 modules=$4
sources=$(dirname "$0")/../tests/full/linux
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT

mkdir -p "$root"/{bin,proc,sys,dev,tmp} "$disk/EFI/BOOT"
cp "$busybox" /usr/bin/perf "$root/bin"
for tool in sh mount dmesg grep awk sed sleep; do
    ln -s busybox "$root/bin/$tool"
done
ldd /usr/bin/perf | grep -oE '/[^ ]+' | xargs cp --parents -L -t "$root"
gcc -O0 -static -o "$root/load" "$sources/load.c"
install "$sources/init.sh" "$root/init"
(cd "$root" && find . | cpio --quiet -o -H newc) >"$disk/initrd"

cp "$kernel" "$disk/linux"
printf '%s\n' 'linux /linux console=ttyS0 quiet nohpet nokaslr nmi_watchdog=0 cryptomgr.notests' 'initrd /initrd' boot >"$root/grub.cfg"
grub-mkimage -d "$modules" -O x86_64-efi -p / -c "$root/grub.cfg" -o "$disk/EFI/BOOT/BOOTX64.EFI" \
    fat part_msdos linux boot
