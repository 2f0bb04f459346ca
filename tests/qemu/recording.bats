#!/usr/bin/env bats
# No boot of a capture is dropped, and no earlier log is lost to a run that records nothing.
# shellcheck disable=SC2030,SC2031 # bats sets output

load ../support/common

KERNEL=$BUILD/tests/kernel.elf

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    pmckit run -q --pmu none --timeout 240 --link serial --save-wire coded -o log "$KERNEL" -- plain >/dev/null
    pmckit run -q --pmu none --timeout 240 --link serial --agent --raw --save-wire raw -o raw.log "$KERNEL" -- plain >/dev/null
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    cp "$BATS_FILE_TMPDIR"/* .
    SAMPLES=$(quality recorded log)
    RAW_SAMPLES=$(quality recorded raw.log)
}

samples_by_run() {
    pmckit report --format json "$1" | jq -r '[.logs[].samples] | join(" ")'
}

@test "record keeps each boot of a capture or of joined logs as a run" {
    echo "the firmware's banner" >text
    cat coded text coded >two
    run -0 pmckit record two --symbols "$KERNEL"
    contains "$output" "2 runs"
    same "$(samples_by_run pmckit.pmclog)" "$SAMPLES $SAMPLES"
    same "$(pmckit report --run 2 --format folded)" "$(pmckit report --format folded log)"
    cat text raw text raw coded text raw log | pmckit record - 2>messages
    same "$(samples_by_run pmckit.pmclog)" "$RAW_SAMPLES $RAW_SAMPLES $SAMPLES $RAW_SAMPLES $SAMPLES"
    same "$(grep -c banner messages)" 3
}

@test "a boot that is cut off does not hide the next, and keeps the crash that its console shows" {
    {
        cut_in_third_frame coded
        printf '\r\n%s\r\n' '!!!! X64 Exception Type - 0E(#PF - Page-Fault)  CPU Apic ID - 00000000 !!!!' \
            'RIP  - 000000001E17259A, CS  - 0000000000000038, RFLAGS - 0000000000000246'
        cat coded
    } >two
    run -0 pmckit record two
    contains "$output" "crashed with #PF (vector 14) at 0x1e17259a"
    same "$(endings)" "crashed returned"
}

@test "record, top and pmcstat -T take gzip'ed input, joined or not" {
    gzip -k coded log
    cat coded.gz log.gz coded >three
    pmckit record three
    same "$(samples_by_run pmckit.pmclog)" "$SAMPLES $SAMPLES $SAMPLES"
    contains "$(pmckit top three -o top.pmclog)" "Samples: $((3 * SAMPLES)) "
    same "$(samples_by_run top.pmclog)" "$SAMPLES $SAMPLES $SAMPLES"
    contains "$(cat log log | gzip | pmckit pmcstat -q -T -R -)" "Samples: $((2 * SAMPLES)) "

    head -c -20 log.gz >short
    run -0 pmckit record short
    contains "$output" "its compressed data is cut off"
    { head -c -8 log.gz && printf 12345678; } >damaged
    run -74 pmckit record damaged
    contains "$output" "damaged: cannot read all of it"
    same "$(quality recorded)" "$SAMPLES"
}

@test "runs that record nothing leave the log, its .old and the capture as they were" {
    mkdir kept && cp log kept/log && cp raw.log kept/log.old && cp coded kept/wire
    before=$(cksum kept/*)
    echo "just a console" >text
    for _ in 1 2; do
        run -69 pmckit run -q --pmu none --timeout 240 --link serial --save-wire kept/wire -o kept/log --agent --bogus "$GUESTS/ending.efi"
        run -1 pmckit run -q --pmu none --timeout 240 -o kept/log -n 4000000000 "$GUESTS/ending.efi"
        contains "$output" "kept/log: is left as it was"
        run -69 pmckit run -q --pmu none -o kept/log --qemu -bogus "$GUESTS/ending.efi"
        run -65 pmckit record text -o kept/log --save-wire kept/wire
        run -65 pmckit top text -o kept/log
        run -64 pmckit pmcstat --pmu none -S bogus -O kept/log "$GUESTS/ending.efi"
    done
    same "$(cksum kept/*)" "$before"
}

@test "a log that cannot be written costs no earlier one, however often that is tried" {
    mkdir kept && cp log kept/log && cp raw.log kept/log.old
    for _ in 1 2; do
        run -74 bash -c 'trap "" XFSZ; ulimit -f 1; exec "$@"' - "$PMCKIT" record coded -o kept/log
        contains "$output" "kept/log: cannot write: File too large"
        cmp log kept/log
        cmp raw.log kept/log.old
    done
}

@test "a log behind a symbolic link is kept as .old too" {
    cp raw.log real && ln -s real latest
    pmckit record coded -o latest
    cmp raw.log real.old
    [[ -L latest ]]
    same "$(quality recorded real)" "$SAMPLES"
}
