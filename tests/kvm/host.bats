#!/usr/bin/env bats
# The agent on this machine's own PMU, through KVM. Without one, each test fails and says why.

load ../support/common

@test "a known split, in instructions" {
    boot --pmu host -e instructions -n 100000 "$GUESTS/split.efi"
    grep -E ';(sixty|thirty|ten) ' folded >loops
    near "$(share loops ';sixty$')" 60 2
    near "$(share loops ';thirty$')" 30 2
    near "$(share loops ';ten$')" 10 2
}

@test "a billion instructions count within 0.01%" {
    boot --pmu host --count instructions --min-samples 0 "$BUILD/tests/kernel.elf" -- region 2>console
    near "$(sed -n 's/^region //p' console)" 1000000000 100000
}

@test "1,000 starts and stops leave the registers alone" {
    boot --pmu host --min-samples 0 --until "started 1000" "$BUILD/tests/kernel.elf" -- cycles
}

@test "an OS that starts after ExitBootServices gets no stray NMI" {
    boot --pmu host --until "stand-in OS is alive" "$GUESTS/ending.efi" -- exit
}
