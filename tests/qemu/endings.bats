#!/usr/bin/env bats
# How a run ends: what run says, what its log stores, and that diff agrees.
# shellcheck disable=SC2030,SC2031 # bats sets output

load ../support/common

ENDING=$GUESTS/ending.efi

# check_ending STATUS REASON MESSAGE ARGUMENTS...
check_ending() {
    run "-$1" pmckit run --pmu none --timeout 240 "${@:4}"
    contains "$output" "$3"
    same "$(endings)" "$2"
    at_least "$(pmckit report --format folded | awk '/before_the_end[^;]* / { n += $NF } END { print n }')" 390
    run "-$1" pmckit diff --fail-above 2 pmckit.pmclog pmckit.pmclog
}

# check_crash_place LABEL: the stored address is where the guest's own symbol table has the label.
check_crash_place() {
    local base
    base=$(pmckit dump | awk '$1 == "image" && $5 == "\"ending\"" { print $2 }')
    contains "$(pmckit report | grep ^Run)" "$(printf 'at 0x%x in' $((base + $(symbol_address "$GUESTS/ending.so" "$1"))))"
}

@test "a return is good or bad by its status" {
    check_ending 0 returned "" "$ENDING"
    check_ending 1 returned "failed with status 0x8000000000000007" "$ENDING" -- fail
}

@test "an exception is stored with its vector and place, on either link" {
    check_ending 1 crashed "crashed with #GP (vector 13)" "$ENDING" -- protection
    check_crash_place faulting_store
    same "$(quality closed)" true
    run -1 pmckit run --pmu none --timeout 240 --link serial "$ENDING" -- protection
    check_crash_place faulting_store
    check_ending 1 crashed "crashed with #UD (vector 6)" -q "$ENDING" -- crash
}

@test "a triple fault is stored with its place, and is not taken for a reset" {
    check_ending 1 crashed "crashed with a triple fault" "$ENDING" -- triple
    check_crash_place fatal_instruction
    run -1 pmckit run --pmu skylake --timeout 240 "$ENDING" -- triple
    contains "$output" "crashed with a triple fault; "
}

@test "a reboot half way fails, through the firmware or behind its back" {
    check_ending 1 reset "reset the machine" "$ENDING" -- reboot
    check_ending 1 reset "reset the machine" "$ENDING" -- reset-port
}

@test "a power-off is good or bad by its status" {
    check_ending 0 powered-off "" "$ENDING" -- off
    check_ending 0 powered-off "" "$ENDING" -- power-port
    check_ending 1 powered-off "(EFI_ABORTED)" "$ENDING" -- abort
    check_ending 1 powered-off "with status 0x3" --qemu "-device isa-debug-exit,iobase=0xf4" "$ENDING" -- exit-port
}

@test "a hang times out" {
    check_ending 1 timed-out "timed out after 20 s" --timeout 20 "$ENDING" -- hang
}

@test "the text of --until makes a good end on either link, whatever the guest does next" {
    for link in shm serial; do
        check_ending 0 text-seen "" --link $link --until "about to" "$ENDING" -- halt
        for next in hang triple power-port; do
            run -0 pmckit run --pmu none --timeout 240 --link $link --until "about to" "$ENDING" -- $next
            same "$(endings)" text-seen
            pmckit diff --fail-above 2 pmckit.pmclog pmckit.pmclog
        done
    done
}

@test "a run that ends without the text of --until fails" {
    check_ending 1 text-missed "ended before its console showed 'login:'" --until login: "$ENDING"
}

@test "Ctrl-C saves the samples, and leaves no QEMU and no temporary file" {
    mkdir temporary
    for link in shm serial; do
        TMPDIR=$PWD/temporary env --default-signal=INT "$PMCKIT" run --pmu none --timeout 240 --link $link "$ENDING" -- hang >out 2>$link.txt &
        wait_until grep -q "about to hang" $link.txt
        qemu=$(cat "/proc/$!/task/$!/children")
        kill -INT $!
        status=0
        wait $! || status=$?
        same "$status" 130
        contains "$(cat $link.txt)" interrupted
        [[ ! -e /proc/${qemu% } ]]
        same "$(ls -A temporary)" ""
        same "$(endings)" interrupted
        [[ $link == serial ]] || at_least "$(quality recorded)" 390
        run -1 pmckit diff --fail-above 2 pmckit.pmclog pmckit.pmclog
    done
}

@test "top and pmcstat store the end too" {
    run -1 pmckit pmcstat --pmu none --timeout 240 -S time -O pmcstat.pmclog "$ENDING" crash
    same "$(endings pmcstat.pmclog)" crashed
    run -1 pmckit run --top --pmu none --timeout 240 "$ENDING" -- reboot
    same "$(endings)" reset
}
