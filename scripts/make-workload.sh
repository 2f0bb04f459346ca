#!/bin/bash
# usage: make-workload.sh grub  DISK GRUB_MODULE_FOLDER
#        make-workload.sh shim  DISK GRUB_MODULE_FOLDER SHIM_EFI
#        make-workload.sh shell DISK SHELL_EFI
# Make a FAT disk that boots a real program into a known job, prints "workload done" and powers off.
#   grub:  GRUB hashes `seq 1 LINES_HASHED` with SHA-512, ROUNDS times.
#   shim:  the same, with GRUB as shim's second stage.
#   shell: the UEFI Shell compresses the first BYTES of that text. To spare it its five-second
#          countdown, run the Shell as the target, with the arguments -delay 0.
set -eu

kind=$1
disk=$2
tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT
mkdir -p "$tree/EFI/BOOT" "$(dirname "$disk")"

add_grub() {
    local modules=$1 program=$2
    grub-mkimage -d "$modules" -O x86_64-efi -p /g -o "$tree/EFI/BOOT/$program" \
        fat normal echo sleep part_msdos
    mkdir -p "$tree/g/x86_64-efi"
    cp "$modules"/*.mod "$modules"/*.lst "$tree/g/x86_64-efi"
    seq 1 "${LINES_HASHED:-4000000}" >"$tree/seq.txt"
    cat >"$tree/g/grub.cfg" <<END
insmod halt
insmod hashsum
insmod gcry_sha512
for i in $(seq -s ' ' "${ROUNDS:-1}"); do hashsum -h sha512 /seq.txt; done
echo workload done
halt
END
}

case $kind in
grub)
    add_grub "$3" BOOTX64.EFI
    ;;
shim)
    add_grub "$3" grubx64.efi
    cp "$4" "$tree/EFI/BOOT/BOOTX64.EFI"
    ;;
shell)
    cp "$3" "$tree/EFI/BOOT/BOOTX64.EFI"
    seq 1 4000000 | head -c "${BYTES:-4000000}" >"$tree/s4.txt"
    printf '%s\r\n' '@echo -off' 'fs0:' 'eficompress s4.txt out.z' 'echo workload done' 'reset -s' \
        >"$tree/startup.nsh"
    ;;
*)
    echo "$0: no workload is called '$kind'" >&2
    exit 64
    ;;
esac

rm -f "$disk"
truncate -s 48M "$disk"
mformat -i "$disk" -T $((48 * 2048)) -h 16 -s 32 -N 1 ::
mcopy -i "$disk" -s "$tree"/* ::
