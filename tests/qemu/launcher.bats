#!/usr/bin/env bats
# pmckit.efi in the UEFI Shell, as on a board: what it leaves on the disk and in the firmware.

load ../support/common

# in_shell TEXT COMMAND...: runs the commands from a disk called esp, until the console shows TEXT.
in_shell() {
    truncate -s 16M esp && mformat -i esp -T 32768 -h 16 -s 32 ::
    printf '%s\r\n' '@echo -off' fs0: "${@:2}" >startup.nsh
    mcopy -i esp "$LIB/pmckit.efi" "$GUESTS"/{split,hooker,ending}.efi ./*.nsh ./*.pmclog* ::
    start_guest -bios /usr/share/ovmf/OVMF.fd -drive file=esp,format=raw,if=virtio
    wait_until grep -q "$1" console
}

@test "a run that records nothing costs no log, and an empty file is not kept in place of one" {
    echo last >pmckit.pmclog
    echo before >pmckit.pmclog.old
    echo good >crashed.pmclog.old
    touch crashed.pmclog
    in_shell finished 'pmckit.efi missing.efi' 'pmckit.efi -e cycles split.efi' 'pmckit.efi --idle split.efi 1000 1' \
        'pmckit.efi -o crashed.pmclog split.efi 1000000 1' 'mkdir logs' 'pmckit.efi -o logs split.efi' 'echo finished'
    contains "$(cat console)" "cannot load missing.efi"
    contains "$(cat console)" "cannot sample cycles"
    contains "$(cat console)" "cannot create logs"
    mcopy -o -i esp '::*.pmclog*' .
    same "$(cat pmckit.pmclog pmckit.pmclog.old crashed.pmclog.old | xargs)" "last before good"
    same "$(quality closed crashed.pmclog)" true
}

@test "a hook that was made after the agent's stays, and works once the agent has gone" {
    echo earlier >pmckit.pmclog
    in_shell "stand-in OS is alive" 'pmckit.efi hooker.efi' 'split.efi 1000 1' 'ending.efi exit'
    contains "$(cat console)" "@@"
}
