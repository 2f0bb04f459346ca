#!/bin/bash
# The agent's size, and the time from command to report.
# shellcheck source=../support/bench.bash
source "$(dirname "$0")/../support/bench.bash"

size -A "$BUILD/lib/pmckit/libpmckit.a" | awk '$1 ~ /^\.(text|rodata|bss)$/ { print "library", $1, $2, "bytes" }'
boot --pmu none -F 100000 "$BUILD/tests/kernel.elf" -- smallest
awk '$1 == "nmi_stack_unused" { print "NMI stack used:", 6144 - $2, "of 6144 bytes, in a setup of 64 KiB" }' console
for option in --seed=0 --per-thread; do
    boot --pmu skylake --count instructions --min-samples 0 --agent "${option/=/ }" "$BUILD/tests/kernel.elf" -- switches
    echo "instructions in a thread switch's hook, with $option: $(sed -n 's/^each_switch //p' console)"
done

measure "start-up" "$PMCKIT" --version
measure "run, a trivial program" "$PMCKIT" run --timeout 240 --pmu none "$BUILD/tests/guests/split.efi" -- 100000 1
boot --pmu none "${SHELL_WORKLOAD[@]}"
measure "report, searching an EDK2 build" "$PMCKIT" report --symbols "$OVMF"
