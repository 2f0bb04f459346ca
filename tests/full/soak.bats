#!/usr/bin/env bats
# Long runs. The workload checks its own registers, and the accounting must be exact.

load ../support/common

KERNEL=$BUILD/tests/kernel.elf

@test "1,000 starts and stops, on the timer and on the emulated PMU" {
    for pmu in none skylake zen4; do
        boot --pmu "$pmu" --min-samples 0 --until "started 1000" "$KERNEL" -- cycles 2>console
        contains "$(cat console)" "started 1000"
    done
}

@test "ten million NMIs on two CPUs" {
    export PMCKIT=$BUILD/pmckit # the sanitizers would not keep up
    pmckit run --timeout 2400 --pmu none --cpus 2 -n 2500 --max-lost 100 "$KERNEL" -- two_cpus 2>console
    contains "$(cat console)" "state_kept 1"
    contains "$(cat console)" "second_kept 1"
    echo "# $(quality taken) taken, $(quality dropped) dropped" >&3
    at_least "$(quality taken)" 10000000
    same "$(quality taken)" $(($(quality recorded) + $(quality dropped)))
}
