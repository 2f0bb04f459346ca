#!/usr/bin/env bats
# Live stacks of Debian's boot loaders on a rebuilt OVMF, with each frame checked against objdump.

load ../support/common

OVMF=$DOWNLOADS/ovmf/Build/OvmfX64/RELEASE_GCC5
DEBS=$DOWNLOADS/debs

# check_stacks MOST_CUT RUN_ARGUMENTS...
check_stacks() {
    boot --pmu none --firmware "$OVMF/FV/OVMF.fd" --symbols "$OVMF" --symbols "$DEBS/grub-efi-amd64-dbg" \
        --symbols "$DEBS/shim-unsigned" "${@:2}"
    pmckit dump | awk -F '"' '/^symbol .* 0x0 0x0 / { print $2 }' | sort -u | xargs objdump -d --no-show-raw-insn >code
    pmckit report --no-inline --format frames -o frames
    read -r stacks edges wrong < <(awk -f "$ROOT/tests/full/check_frames.awk" code frames)
    cut=$(share folded '^\[cut\]')
    echo "# $stacks stacks, $edges calls checked, $wrong% wrong, $cut% cut" >&3
    at_least "$edges" $((3 * stacks))
    at_most "$wrong" 0.1
    at_most "$cut" "$1"
}

# make_disk PROGRAM
make_disk() {
    mkdir -p disk/EFI/BOOT disk/loader
    cp "$1" disk/EFI/BOOT/BOOTX64.EFI
    echo "timeout 30" | tee disk/loader/loader.conf >disk/EFI/BOOT/refind.conf
}

@test "GRUB" {
    check_stacks 1 --disk "$BUILD/workloads/grub.img"
}

@test "shim, in a boot so short that much of its code is met once" {
    check_stacks 10 --disk "$BUILD/workloads/shim.img"
}

@test "the Shell" {
    check_stacks 1 --disk "$BUILD/workloads/shell.img" "$OVMF/X64/Shell.efi" -- -delay 0
}

@test "systemd-boot, for three seconds" {
    make_disk "$DEBS/systemd-boot-efi/usr/lib/systemd/boot/efi/systemd-bootx64.efi"
    check_stacks 1 --disk disk --symbols disk --agent "--duration 3000"
    contains "$(cat folded)" ";efi_main;"
}

@test "rEFInd, for three seconds" {
    make_disk "$DEBS/refind/usr/share/refind/refind/refind_x64.efi"
    check_stacks 1 --disk disk --symbols disk --agent "--duration 3000"
    contains "$(cat folded)" ";ScanForBootloaders;"
}
