#!/usr/bin/env bats
# pmckit run on UEFI programs that know nothing of it.
# shellcheck disable=SC2154,SC2030,SC2031 # bats sets stderr and output

load ../support/common

# The shares are of the three loops together: the firmware's timer tick is no part of the truth.
check_split() {
    grep -E ';(sixty|thirty|ten) ' folded >loops
    near "$(share loops ';sixty$')" 60 2
    near "$(share loops ';thirty$')" 30 2
    near "$(share loops ';ten$')" 10 2
    at_least "$(share folded 'efi_main;(sixty|thirty|ten)$')" 96
}

@test "a known split under the timer, twice with the same result" {
    boot --pmu none "$GUESTS/split.efi"
    check_split
    contains "$(head -2 report.txt)" "time from the timer"
    mv folded first
    boot --pmu none "$GUESTS/split.efi"
    cmp first folded
    [[ -s pmckit.pmclog.old ]]
}

@test "a known split on the emulated Skylake and Zen 2" {
    for pmu in skylake zen2; do
        boot --pmu "$pmu" "$GUESTS/split.efi"
        check_split
        contains "$(head -1 report.txt)" "cycles from the emulated PMU"
    done
}

@test "a loop with the period of the sampling" {
    for pmu in none skylake zen2; do
        boot --pmu "$pmu" -n 20000 "$GUESTS/split.efi" -- 20000 10000
        check_split
    done
}

@test "the example names its functions, and its firmware by module" {
    boot --pmu none "$BUILD/examples/primes.efi"
    at_least "$(share folded 'efi_main;count_by_division;has_divisor$')" 85
    at_least "$(share folded '^DxeCore\+0x[0-9a-f]+;BdsDxe\+0x')" 99
    lacks "$(cat folded)" "[unknown]"
}

@test "the log has each image that the firmware has loaded" {
    pmckit run --pmu none --timeout 240 "$GUESTS/census.efi" >report.txt 2>console
    same "$(pmckit dump | grep -c '^image ')" "$(grep -oP 'images \K\d+' console)"
}

@test "with a ring that is too small, taken = recorded + dropped" {
    run --separate-stderr -1 pmckit run --pmu none --timeout 240 --agent "--ring 1024" -F 100000 "$GUESTS/split.efi"
    read -r taken dropped < <(pmckit dump | awk '$1 == "totals" { print $4, $5 }')
    recorded=$(pmckit dump | grep -c '^callchain')
    at_least "$dropped" 1
    same "$taken" $((recorded + dropped))
    contains "$output" "$taken taken, $recorded recorded, $dropped dropped"
    contains "$stderr" "were lost"
}

@test "the self-test passes, and finds every register as it was" {
    for pmu in none skylake,starts-dirty,firmware-counters zen4,skid; do
        run -0 pmckit run --pmu "$pmu" --timeout 240 --agent --selftest "$GUESTS/split.efi"
        contains "$output" "PASS  restoration"
        contains "$output" "The self-test passed."
        lacks "$output" "pmckit: "
    done
    [[ ! -e pmckit.pmclog ]]
}

@test "a self-test that fails fails the run" {
    run -1 pmckit run --pmu skylake,never-counts --timeout 240 --agent --selftest "$GUESTS/split.efi"
    contains "$output" "the agent's self-test failed"
}

@test "the firmware's box characters are printed as such" {
    run -0 pmckit run --pmu none --timeout 240 "$GUESTS/ending.efi" -- draw
    contains "$output" $'┌─┐\n│x│'
}

@test "a PMU that never counts or never interrupts is noticed" {
    run -69 pmckit run --pmu skylake,never-counts --timeout 240 -e cycles "$GUESTS/split.efi"
    contains "$output" "advertised but does not count"
    run -69 pmckit run --pmu zen2,never-interrupts --timeout 240 -e cycles "$GUESTS/split.efi"
    contains "$output" "raises no overflow interrupt"
}

@test "an event that the target lacks is refused, with those that it has" {
    run -69 pmckit run --pmu skylake -e cache-misses "$GUESTS/split.efi"
    contains "$output" "this target has cycles, instructions"
    run -69 pmckit run --pmu none -e cycles "$GUESTS/split.efi"
    contains "$output" "this target has time"
    [[ ! -e pmckit.pmclog ]]
}

@test "an OS that starts after ExitBootServices gets no stray NMI" {
    for pmu in none skylake,late-nmi; do
        boot --pmu "$pmu" -n 20000 --until "stand-in OS is alive" "$GUESTS/ending.efi" -- exit
        contains "$(cat report.txt)" "until ExitBootServices"
    done
}

@test "a missing QEMU, a KVM that cannot run the guest and a wrong target are explained" {
    run -69 env PATH=/nowhere "$PMCKIT" run --pmu none "$GUESTS/split.efi"
    contains "$output" "cannot find qemu-system-x86_64"
    printf '#!/bin/sh\necho "KVM: entry failed, hardware error 0x0" >&2\nexec sleep 60\n' >qemu
    chmod +x qemu
    PMCKIT_QEMU=$PWD/qemu run -1 pmckit run --pmu none "$GUESTS/split.efi"
    contains "$output" "KVM cannot run this guest"
    run -65 pmckit run qemu
    contains "$output" "neither a UEFI program nor an ELF kernel"
}

@test "time spent halted is shown as such" {
    boot --pmu none "$GUESTS/ending.efi" -- halt
    at_least "$(quality halted)" 3000
    contains "$(cat report.txt)" "[halted]"
}

@test "work on a second CPU is sampled and counted there, with either source" {
    for pmu in none alderlake; do
        boot --pmu "$pmu" --cpus 2 "$GUESTS/processors.efi"
        pmckit report --format folded --split-cpus -o folded
        lacks "$(grep cpu0 folded)" other_work
        lacks "$(grep cpu1 folded)" boot_work
        at_least "$(share folded '^\[cpu1\];run_on_processor;on_other_cpu;other_work$')" 15
    done
    run --separate-stderr -0 pmckit stat --pmu zen4 --timeout 240 --cpus 2 --json -e instructions "$GUESTS/processors.efi"
    near "$(jq '.events[0].cpus[1]' <<<"$output")" 20000000 2000
}

@test "stat prints a table, ratios and intervals" {
    run --separate-stderr -0 pmckit stat --pmu skylake --timeout 240 -I 1 "$GUESTS/split.efi"
    contains "$output" "1.00 instructions per cycle"
    at_least "$(grep -c instructions$ <<<"$output")" 4
}

@test "pmcstat boots a target, samples it and counts it" {
    run -0 pmckit pmcstat --pmu skylake --timeout 240 -S cpu_clk_unhalted.core -l 10 -G out "$GUESTS/split.efi"
    lacks "$output" unknown.event
    contains "$(sed -n 1p out)" "@ cpu_clk_unhalted.core ["
    near "$(sed -n '3s/%.*sixty @ .*//p' out)" 59 2
    run -0 pmckit pmcstat --pmu zen2 --timeout 240 -s instructions -C -s cycles -w 1 -o columns "$GUESTS/split.efi"
    same "$(head -1 columns)" "# s/00/instructions     s/00/cycles "
    same "$(awk 'NR > 1 { sum += $1; last = $2 } END { print ((sum - last) ^ 2 < 1e8 && last > 1e8) }' columns)" 1
}

@test "a guest that scribbles over the shared buffer cannot crash or hang the host" {
    mkdir out
    for seed in 1 2 3; do
        run pmckit run --pmu none --timeout 60 --until scribbled -o out/log "$GUESTS/scribble.efi" -- "$seed"
        [[ $status == 0 || $status == 65 ]] || fail "status $status: $output"
        contains "$output" scribbled
        for format in text folded html firefox pprof callgrind; do
            run pmckit report out/log --format "$format" -o "$format"
            [[ $status == 0 || $status == 65 ]] || fail "status $status: $output"
        done
        at_least "$(grep -c 'efi_main;between' folded)" 1
    done
    same "$(echo out/*)" "out/log out/log.old"
}
