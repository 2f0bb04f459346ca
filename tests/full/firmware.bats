#!/usr/bin/env bats
# A rebuilt OVMF, whose symbols and CFI are the truth, and the programs that run on it.

load ../support/common

OVMF=$DOWNLOADS/ovmf/Build/OvmfX64/RELEASE_GCC5

@test "decoded lengths equal objdump's over all of OVMF" {
    read -r _ count _ wrong < <(objdump -d -w "$OVMF"/X64/*.debug | "$TOOLS/check_sites" lengths)
    echo "# $count instructions" >&3
    at_least "$count" 500000
    same "$wrong" 0
}

# check_sites LEAST_RIGHT FILE...
check_sites() {
    read -r _ sites _ right _ _ _ wrong _ stale < <("$TOOLS/check_sites" rules "${@:2}")
    echo "# $sites sites, $right% right, $wrong% wrong, $stale% wrong on a stale stack" >&3
    at_least "$right" "$1"
    at_most "$wrong" 0.01
}

@test "rules equal CFI at nearly every instruction of OVMF" {
    check_sites 99.5 "$OVMF"/X64/*.debug
}

@test "rules equal CFI at nearly every instruction of shim" {
    objcopy -O elf64-x86-64 "$DOWNLOADS/debs/shim-unsigned/usr/lib/shim/shimx64.efi" shim.elf
    check_sites 99.5 shim.elf
}

@test "rules equal CFI at nearly every instruction of glibc" {
    # Its split-off cold parts have no prologue and never return, so they get no rule.
    check_sites 99.3 "$(gcc -print-file-name=libc.so.6)"
}

@test "the Shell's compression gives its known functions and chain" {
    boot --pmu none --firmware "$OVMF/FV/OVMF.fd" --disk "$BUILD/workloads/shell.img" --symbols "$OVMF" \
        "$OVMF/X64/Shell.efi" -- -delay 0
    pmckit report --no-inline --format folded -o folded
    echo "# $(sed -n 2p report.txt)" >&3
    at_least "$(share folded 'CoreStartImage;_ModuleEntryPoint;RunScriptFile[^;]*;RunShellCommand;ShellCommandRunEfiCompress;Compress')" 90
    near "$(share folded ';Compress;GetNextMatch;InsertNode$')" 31 8
    at_most "$(share folded '^\[cut\]')" 1
}

@test "the driver, built into the firmware volume, profiles the boot from early DXE" {
    make -s -j2 -C "$ROOT" BUILD="$PWD/agent" DRIVER_OPTIONS='--serial com3' "$PWD/agent/lib/pmckit/pmckit-driver.efi"
    cp -a "$DOWNLOADS/ovmf" edk2
    # The lines of docs/manual/boards.md, before the volume's first driver.
    sed -n '/^FILE DRIVER/,/^}/p' "$ROOT/docs/manual/boards.md" | sed "s|Path/To|$PWD/agent/lib/pmckit|" >lines
    sed -i '/^INF *MdeModulePkg.Core.Dxe.DxeMain.inf/r lines' edk2/OvmfPkg/OvmfPkgX64.fdf
    rm -r edk2/Conf/.cache edk2/Conf/BuildEnv.sh
    "$ROOT/scripts/build-ovmf.sh" "" edk2
    start_guest -bios edk2/Build/OvmfX64/RELEASE_GCC5/FV/OVMF.fd -chardev file,id=link,path=wire -device isa-serial,chardev=link,index=2
    wait_until grep -q "UEFI Interactive Shell" console
    pmckit record wire --symbols edk2/Build
    pmckit report --format folded -o folded
    contains "$(cat folded)" ";CoreDispatcher;"
    contains "$(cat folded)" ";BdsEntry;"
}
