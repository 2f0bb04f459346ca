#!/usr/bin/env bats
# The shipped agent on every CPU that the emulated PMU imitates, and the soak.

load ../support/common

KERNEL=$BUILD/tests/kernel.elf
PROFILES=(yonah core2 penryn nehalem haswell broadwell skylake icelake alderlake alderlake-n meteorlake
    lunarlake k10 bulldozer zen2 zen4 zen5 kvm kvm-zen4)

@test "a billion instructions count within 0.01% on each profile" {
    for pmu in "${PROFILES[@]}"; do
        boot --pmu "$pmu" --count instructions --min-samples 0 "$KERNEL" -- region 2>console
        echo "# $pmu $(grep '^region' console)" >&3
        near "$(sed -n 's/^region //p' console)" 1000000000 100000
    done
}

@test "a known split samples within 2 points on each profile" {
    for pmu in "${PROFILES[@]}"; do
        boot --pmu "$pmu" "$GUESTS/split.efi"
        contains "$(head -1 report.txt)" "from the emulated PMU"
        grep -E ';(sixty|thirty|ten) ' folded >loops
        echo "# $pmu $(share loops ';sixty$') $(share loops ';thirty$') $(share loops ';ten$')" >&3
        near "$(share loops ';sixty$')" 60 2
        near "$(share loops ';thirty$')" 30 2
        near "$(share loops ';ten$')" 10 2
    done
}
