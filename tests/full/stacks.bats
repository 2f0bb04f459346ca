#!/usr/bin/env bats
# Live stacks of Debian's boot loaders on a rebuilt OVMF, checked against objdump and CFI.

load ../support/common

OVMF=$DOWNLOADS/ovmf/Build/OvmfX64/RELEASE_GCC5
DEBS=$DOWNLOADS/debs
SYMBOLS=("$OVMF" "$DEBS/grub-efi-amd64-dbg" "$DEBS/shim-unsigned")

boot_rebuilt() {
    boot --pmu none --firmware "$OVMF/FV/OVMF.fd" "${SYMBOLS[@]/#/--symbols=}" "$@"
}

# The shipped agent, against the calls that objdump shows.
check_calls() {
    boot_rebuilt "$@"
    pmckit dump | awk -F '"' '/^symbol .* 0x0 0x0 / { print $2 }' | sort -u | xargs objdump -d --no-show-raw-insn >code
    pmckit report --no-inline --format frames -o frames
    read -r stacks edges wrong < <(awk -f "$ROOT/tests/full/check_frames.awk" code frames)
    cut=$(share folded '^\[cut\]')
    echo "# $stacks stacks, $cut% cut; objdump: $edges calls checked, $wrong% of stacks wrong" >&3
    at_least "$edges" $((3 * stacks))
    at_most "$wrong" 0.1
    at_most "$cut" 1
}

# An agent that also logs each stack's words, against CFI.
check_copies() {
    mkdir -p kit/lib && cp -r "$LIB" kit/lib && cp "$BUILD/pmckit" kit && cp "$BUILD"/tests/copying/* kit/lib/pmckit
    PMCKIT=kit/pmckit boot_rebuilt "$@"
    objcopy -O elf64-x86-64 "$DEBS/shim-unsigned/usr/lib/shim/shimx64.efi" shimx64.efi.elf
    read -r _ copies _ by_cfi _ wrong < <("$TOOLS/check_stacks" pmckit.pmclog "${SYMBOLS[@]}")
    echo "# CFI: $copies stacks, $by_cfi% of their steps have it, $wrong% of stacks wrong" >&3
    at_least "$copies" $((stacks * 9 / 10))
    at_least "$by_cfi" 40
    at_most "$wrong" 0.1
    rm pmckit.pmclog
}

check_stacks() {
    check_calls "$@"
    check_copies "$@"
}

# make_disk PROGRAM
make_disk() {
    mkdir -p disk/EFI/BOOT disk/loader
    cp "$1" disk/EFI/BOOT/BOOTX64.EFI
    echo "timeout 30" | tee disk/loader/loader.conf >disk/EFI/BOOT/refind.conf
}

@test "GRUB" {
    check_stacks --disk "$BUILD/workloads/grub.img"
}

@test "shim, in a boot so short that much of its code is met once" {
    check_stacks --disk "$BUILD/workloads/shim.img"
}

@test "the Shell" {
    check_stacks --disk "$BUILD/workloads/shell.img" "$OVMF/X64/Shell.efi" -- -delay 0
}

@test "systemd-boot, for three seconds" {
    make_disk "$DEBS/systemd-boot-efi/usr/lib/systemd/boot/efi/systemd-bootx64.efi"
    check_stacks --disk disk --symbols disk --agent "--duration 3000"
    contains "$(cat folded)" ";efi_main;"
}

@test "rEFInd, for three seconds" {
    make_disk "$DEBS/refind/usr/share/refind/refind/refind_x64.efi"
    check_stacks --disk disk --symbols disk --agent "--duration 3000"
    contains "$(cat folded)" ";ScanForBootloaders;"
}
