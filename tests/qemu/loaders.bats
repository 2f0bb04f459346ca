#!/usr/bin/env bats
# Debian's own boot loaders, and the agent as a board would run it.

load ../support/common

DEBS=$DOWNLOADS/debs
GRUB_SYMBOLS=$DEBS/grub-efi-amd64-dbg
OVMF=/usr/share/ovmf/OVMF.fd

@test "GRUB's hashing gives its known functions and chain, also once the symbol files are gone" {
    cp -r "$GRUB_SYMBOLS" symbols
    before=$(cksum <"$BUILD/workloads/grub.img")
    boot --pmu none --disk "$BUILD/workloads/grub.img" --symbols symbols 2>console
    same "$(cksum <"$BUILD/workloads/grub.img")" "$before"
    contains "$(tr -d '\n' <console)" "$(seq 1 4000000 | sha512sum | cut -c-128)"
    contains "$(cat report.txt)" "of the boot went by before the agent started"
    at_least "$(share folded ';transform;Sum0')" 5
    at_most "$(share folded '^\[cut\]')" 1
    rm -r symbols
    # Debian 13's GRUB also waits 50 ms on the PIT, to measure its clock.
    pmckit report --format=folded | grep -v '^_start;grub_main;grub_tsc_init;' >folded
    at_least "$(share folded '^_start;grub_main;.*;grub_script_execute_cmdline;grub_extcmd_dispatcher;grub_cmd_hashsum;hash_file;')" 95
    at_least "$(share folded 'hash_file;sha512_write;transform$')" 38
    at_least "$(share folded 'hash_file;grub_file_read;.*;grub_memmove$')" 10
}

@test "shim and its second stage are both named" {
    boot --pmu none --disk "$BUILD/workloads/shim.img" --symbols "$GRUB_SYMBOLS" --symbols "$DEBS/shim-unsigned"
    at_least "$(share folded 'efi_main;.*sha256_block_data_order$')" 10
    at_least "$(share folded 'grub_main;.*;sha512_write;transform')" 15
    at_most "$(share folded '^\[cut\]')" 1
    lacks "$(cat folded)" unknown
}

@test "systemd-boot is named from its COFF table, and its firmware by module and offset" {
    mkdir -p disk/loader && echo "timeout 3" >disk/loader/loader.conf
    boot --pmu none --disk disk --duration 0.3 "$DEBS/systemd-boot-efi/usr/lib/systemd/boot/efi/systemd-bootx64.efi"
    at_least "$(share folded 'efi_main;.*;[A-Za-z]+\+0x[0-9a-f]+$')" 20
}

@test "the launcher's log on the ESP survives ExitBootServices, with options in UTF-16" {
    truncate -s 16M esp && mformat -i esp -T 32768 -h 16 -s 32 ::
    mmd -i esp ::EFI ::EFI/BOOT
    printf '%s\r\n' '# Füße zuerst' '-F 5000' '' '  # -F 1' 'ending.efi exit' | iconv -f UTF-8 -t UTF-16 >pmckit.cfg
    echo earlier >pmckit.pmclog
    mcopy -i esp "$LIB/pmckit.efi" ::EFI/BOOT/BOOTX64.EFI
    mcopy -i esp "$GUESTS/ending.efi" pmckit.cfg pmckit.pmclog ::EFI/BOOT
    start_guest -bios "$OVMF" -drive file=esp,format=raw,if=virtio
    wait_until grep -q "stand-in OS is alive" console
    mcopy -o -i esp ::EFI/BOOT/pmckit.pmclog ::EFI/BOOT/pmckit.pmclog.old .
    same "$(cat pmckit.pmclog.old)" earlier
    same "$(quality closed)" true
    contains "$(pmckit report --symbols "$GUESTS")" before_the_end
}

@test "the resident driver takes commands from the Shell" {
    mkdir disk && cp "$LIB/pmckit-driver.efi" "$LIB/pmckit.efi" "$GUESTS/split.efi" disk
    printf '%s\r\n' '@echo -off' fs0: 'load pmckit-driver.efi' 'pmckit list' 'pmckit start cycles' 'pmckit start time' \
        'split.efi 1000 1' 'pmckit stop' 'pmckit.efi --help' 'echo finished' >disk/startup.nsh
    start_guest -bios "$OVMF" -drive file=fat:disk,format=raw,if=virtio,snapshot=on
    wait_until grep -q finished console
    contains "$(cat console)" "cannot count cycles: the CPU has no PMU"
    grep -qE 'CPU 0  time  [1-9][0-9]{3}' console
    contains "$(cat console)" "usage: pmckit.efi"
}

@test "the launcher passes the Shell's arguments on, and leaves no protocol behind" {
    truncate -s 16M esp && mformat -i esp -T 32768 -h 16 -s 32 ::
    printf '%s\r\n' '@echo -off' fs0: 'dh -p ShellParameters > before' 'pmckit.efi -F 5000 split.efi 1000000 1' \
        'dh -p ShellParameters > after' 'pmckit.efi missing.efi' 'echo finished' >startup.nsh
    mcopy -i esp "$LIB/pmckit.efi" "$GUESTS/split.efi" startup.nsh ::
    start_guest -bios "$OVMF" -drive file=esp,format=raw,if=virtio
    wait_until grep -q finished console
    contains "$(cat console)" "cannot load missing.efi: there is no such file"
    mcopy -i esp ::before ::after ::pmckit.pmclog .
    contains "$(iconv -f UTF-16 -t UTF-8 before)" ShellParameters
    same "$(iconv -f UTF-16 -t UTF-8 after)" "$(iconv -f UTF-16 -t UTF-8 before)"
    same "$(quality closed)" true
    contains "$(pmckit report --symbols "$GUESTS")" efi_main
}

@test "the agent's logs obey the rules of stock readers" {
    boot --pmu none "$BUILD/examples/primes.efi"
    # Sound framing, an initialize record first, and a close record last.
    od -An -v -tu1 -w4 pmckit.pmclog | awk 'left == 0 {
            left = $1 + 256 * $2; type = $3
            if ($4 != 238 || left % 4 || left > 4128 || type == 0 || type == 4 || type == 5 || type > 20 ||
                (NR == 1) != (type == 3) || closed || (type == 16 && (left < 40 || left % 8)) || (type == 14 && left > 1056))
                exit 1
            closed = type == 1
        } { left -= 4 } END { exit left || !closed }'
    # Declared counters, kernel mode, and a map-in by which the ELF file names the same function.
    pmckit pmcstat -R pmckit.pmclog >dump
    awk '$1 == "allocatedyn" { known[$2] = $3 !~ /\// } $1 == "callchain" && (!known[$3] || $6 != "s") { exit 1 }' dump
    at_least "$(grep -c "^map-in    -1 .*primes.so" dump)" 1
    perl -0777 -pe 's/(\x0d\xee.{12}..)PK/$1??/gs' pmckit.pmclog >stock.pmclog
    hottest() { pmckit pmcstat -q -R "$1" -G - | sed -n '3s/ @.*//p'; }
    contains "$(hottest stock.pmclog)" has_divisor
    same "$(hottest stock.pmclog)" "$(hottest pmckit.pmclog)"
}

@test "a GNU-EFI program links the library, and profiles a region of itself" {
    start_guest -bios "$OVMF" -kernel "$GUESTS/linked.efi" -chardev file,id=link,path=wire -device isa-serial,chardev=link,index=2
    wait_until grep -q finished console
    pmckit record wire --symbols "$GUESTS"
    pmckit report --format folded -o folded
    at_least "$(share folded 'efi_main;inside')" 80
    lacks "$(cat folded)" outside
}
