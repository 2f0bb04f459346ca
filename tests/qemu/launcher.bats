#!/usr/bin/env bats
# pmckit.efi in the UEFI Shell, as on a board: what it leaves on the disk and in the firmware.

load ../support/common

# in_shell TEXT COMMAND...: runs the commands from a disk called esp, until the console shows TEXT.
in_shell() {
    truncate -s 16M esp && mformat -i esp -T 32768 -h 16 -s 32 ::
    printf '%s\r\n' '@echo -off' fs0: "${@:2}" >startup.nsh
    mcopy -i esp "$LIB"/pmckit{,-driver}.efi "$GUESTS"/{split,hooker,ending}.efi ./*.nsh ./*.pmclog* ::
    start_guest -bios /usr/share/ovmf/OVMF.fd -drive file=esp,format=raw,if=virtio -serial null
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

@test "a second agent is refused, and the first goes on sampling" {
    echo earlier >pmckit.pmclog
    in_shell finished 'load pmckit-driver.efi' 'pmckit start -e time' 'pmckit.efi split.efi 1000000 1' \
        'split.efi 1000000 1' 'pmckit stop' 'echo finished'
    contains "$(cat console)" "another pmckit agent is loaded"
    grep -qE 'CPU 0  time  [1-9][0-9]{3}' console
}

@test "a large ring gets the memory that it needs" {
    echo earlier >pmckit.pmclog
    in_shell finished 'pmckit.efi --serial com2 --ring 8388608 split.efi 1000 1' 'echo status %lasterror%' \
        'pmckit.efi --serial com2 --ring 67108864 split.efi 1000 1' 'echo status %lasterror%' 'echo finished'
    same "$(grep -c 'status 0x0' console)" 2
}

# The firmware resets the second CPU after 60 ms. A tick, or a request for counts, is due after that.
@test "a CPU that the firmware times out gets no NMI afterwards" {
    local options
    for options in "-F 5" "-s time --interval 100" "-F 1000 --interval 100"; do
        boot --pmu none --cpus 2 --min-samples 0 --agent "$options" "$GUESTS/overdue.efi" 2>console
        lacks "$(cat console)" Exception
        same "$(endings)" returned
    done
}
