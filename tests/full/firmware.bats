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

@test "rules equal CFI at nearly every instruction of glibc" {
    read -r _ sites _ right _ _ _ wrong _ < <("$TOOLS/check_sites" rules "$(gcc -print-file-name=libc.so.6)")
    echo "# $sites sites, $right% right, $wrong% wrong" >&3
    at_most "$wrong" 0.1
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

@test "rEFInd is named from its COFF table" {
    mkdir disk && echo "timeout 2" >disk/refind.conf
    boot --pmu none --disk disk --duration 1 "$DOWNLOADS/debs/refind/usr/share/refind/refind/refind_x64.efi"
    echo "# $(sed -n 2p report.txt)" >&3
    at_least "$(share folded 'efi_main;.*efi_main;')" 80
    at_most "$(share folded '^\[cut\]')" 1
}
