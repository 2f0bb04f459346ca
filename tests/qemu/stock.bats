#!/usr/bin/env bats
# Stock pmcstat counts each sample as one. It must get our shares from the logs that we store.

load ../support/common
load ../support/stock

# check_shares ARGUMENTS...: of pmckit run.
check_shares() {
    boot "$@"
    gap=$(stock_gap pmckit.pmclog)
    echo "# $(quality recorded) samples, $(stock_records pmckit.pmclog | grep -c ^sample) for stock readers; greatest gap: $gap points" >&3
    at_most "$gap" 1
    at_least "$(grep -vc '^?' stock.counts)" 2
}

@test "the UEFI example, on the timer" { check_shares --pmu none "$BUILD/examples/primes.efi"; }
@test "the UEFI example, on an emulated PMU" { check_shares --pmu skylake "$BUILD/examples/primes.efi"; }
@test "the example kernel, on the timer" { check_shares --pmu none "$BUILD/examples/kernel-picolibc.elf"; }
@test "the example kernel, on an emulated PMU" { check_shares --pmu skylake "$BUILD/examples/kernel-picolibc.elf"; }

@test "a serial link that lengthens the period" {
    check_shares --pmu none --link serial --baud 9600 --agent "--ring 16384" -F 20000 "$BUILD/examples/kernel-picolibc.elf"
    at_least "$(quality slowed_for_link)" 1
}

@test "a kernel's log names only the file that ran, and only the CPUs that did" {
    boot --pmu none "$BUILD/examples/kernel-picolibc.elf"
    same "$(stock_records pmckit.pmclog | awk '$1 == "map" { print $3 }')" "$(realpath "$BUILD/examples/kernel-picolibc.elf")"
    contains "$(cat report.txt)" " on 1 CPU,"
    boot --pmu none --cpus 2 "$BUILD/examples/kernel-picolibc.elf"
    contains "$(cat report.txt)" " on 2 CPUs,"
}
