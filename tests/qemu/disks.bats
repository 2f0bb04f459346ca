#!/usr/bin/env bats
# run --disk: the formats that it takes, and its end when nothing can boot.
# shellcheck disable=SC2030,SC2031 # bats sets output

load ../support/common

# make_image IMAGE [LOADER]
make_image() {
    truncate -s 16M "$1" && mformat -i "$1" -T 32768 -h 16 -s 32 ::
    mmd -i "$1" ::EFI ::EFI/BOOT
    [[ -z ${2-} ]] || mcopy -i "$1" "$2" ::EFI/BOOT/BOOTX64.EFI
}

# check_dead_end CAUSE ARGUMENTS...
check_dead_end() {
    run -1 pmckit run -q --pmu none --timeout 240 "${@:2}"
    contains "$output" "had nothing to boot: "
    contains "$output" "$1"
    same "$(endings)" nothing-to-boot
}

check_boots() {
    boot -q --pmu none --symbols "$GUESTS" --disk "$@"
    same "$(endings)" returned
    contains "$(cat folded)" "efi_main;before_the_end"
}

@test "a disk whose loader fails, or that has none, ends the run and says why" {
    mkdir -p folder/EFI/BOOT
    check_dead_end 'finds no \EFI\BOOT\BOOTX64.EFI' --disk folder
    cp "$GUESTS/failing.efi" folder/EFI/BOOT/BOOTX64.EFI
    check_dead_end "Load Error" --disk folder
    make_image image "$GUESTS/failing.efi"
    check_dead_end "Load Error" --disk image --until login:
    truncate -s 1M blank
    check_dead_end "no FAT file system" --disk blank
}

@test "a startup script still gets its turn, and so does --until" {
    mkdir folder && echo "echo script" >folder/Startup.nsh
    make_image image && mcopy -i image folder/Startup.nsh ::
    for disk in folder image; do
        boot -q --pmu none -F 1000 --disk $disk --duration 0.2
        same "$(endings)" duration
    done
    rm folder/*
    boot -q --pmu none -F 1000 --disk folder --duration 0.2 --until "Shell>"
    same "$(endings)" duration
}

@test "a loader that waits at its prompt ends the run" {
    make_image image
    grub-mkimage -O x86_64-efi -d "$DOWNLOADS/debs/grub-efi-amd64-bin/usr/lib/grub/x86_64-efi" -p /none -o grub.efi
    mcopy -i image grub.efi ::EFI/BOOT/BOOTX64.EFI
    check_dead_end "waits for a command at 'grub rescue> '" --disk image
}

@test "each of QEMU's formats boots, under any name, and is left as it was" {
    make_image raw "$GUESTS/ending.efi"
    for format in raw qcow2 vmdk vdi vhdx vpc; do
        qemu-img convert -O $format raw "./nbd:a,b $format"
        before=$(cksum <"nbd:a,b $format")
        check_boots "nbd:a,b $format"
        same "$(cksum <"nbd:a,b $format")" "$before"
    done
    check_boots /dev/fd/5 5<"nbd:a,b vmdk"
}

@test "an overlay finds its backing file beside it, and no log replaces either" {
    mkdir images && make_image images/base "$GUESTS/ending.efi"
    qemu-img create -q -f qcow2 -b base -F raw images/overlay
    before=$(cksum images/*)
    check_boots images/overlay
    for file in base overlay; do
        run -73 pmckit run -q --pmu none --timeout 240 --disk images/overlay -o images/$file
        contains "$output" "is also an input"
    done
    same "$(cksum images/*)" "$before"
    rm images/base
    run -69 pmckit run -q --pmu none --timeout 240 --disk images/overlay
    contains "$output" "backing file"
}
