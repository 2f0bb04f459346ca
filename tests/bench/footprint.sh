#!/bin/bash
# The agent's size, and the time from command to report.
# shellcheck source=../support/bench.bash
source "$(dirname "$0")/../support/bench.bash"

for library in libpmckit.a libpmckit-noserial.a; do
    size -A "$BUILD/lib/pmckit/$library" | awk -v name="$library" '$1 ~ /^\.(text|rodata|bss)$/ { print name, $1, $2, "bytes" }'
done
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
