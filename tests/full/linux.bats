#!/usr/bin/env bats
# Debian's Linux, booted through GRUB under the agent, then drives the emulated PMU itself.

load ../support/common

check_linux() {
    pmckit run --pmu "$1" --timeout 1200 --disk "$BUILD/workloads/linux" --until "all done" >report.txt 2>console
    contains "$(cat report.txt)" "until ExitBootServices"
    grep -qE "Performance Events:.*$2" console
    run ! grep -iE 'unchecked MSR|corrupted hw-PMU|Broken PMU|NMI received' console
    tr -d '\r' <console | awk '$1 == "samples" { print $2, $3 }' >folded
    near "$(share folded three_quarters)" 75 2
    near "$(share folded one_quarter)" 25 2
    near "$(awk '{ n += $2 } END { print n }' folded)" 1000 20
    near "$(awk '$1 == "user" { print $2 }' console)" 100000000 500000
}

@test "Linux finds the emulated Skylake clean, binds its Intel driver and profiles a known split" {
    check_linux skylake "Skylake events.*Intel PMU driver"
}

@test "Linux finds the emulated Zen 2 clean, binds its AMD driver and profiles a known split" {
    check_linux zen2 "AMD PMU driver"
}
