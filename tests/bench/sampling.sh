#!/bin/bash
# What a sample costs the target, in instructions, beside Linux perf on the same emulated PMU.
# shellcheck source=../support/bench.bash
source "$(dirname "$0")/../support/bench.bash"

# An instruction takes 32 ns on the emulated PMU, so this period is the default 1,000 Hz.
# The loop is 10^8 instructions long, and depth 5 is 16 frames.
exact_cost() {
    boot --pmu skylake -e instructions -n 31250 "$BUILD/tests/guests/cost.efi" -- "$1"
    tr -d '\r' <console | awk '$1 == "added" { printf "%.0f\n", $2 / 3200 }'
}

# Under --pmu none a TSC tick is one instruction.
handler_cost() {
    local name=$1
    shift
    boot --pmu none "$@"
    "$PMCKIT" dump | awk -v name="$name" -v samples="$(quality taken)" -v cut="$(quality cut)" '$1 == "overhead" {
        printf "%s: mean %.0f, worst %d instructions inside the handler; %d samples, %.2f%% cut\n",
            name, $3 / samples, $4, samples, 100 * cut / samples }'
}

echo "Instructions from NMI entry to IRETQ"
for frames in 11 16 32 64; do
    echo "$frames frames: $(exact_cost $((frames - 11)))"
done
handler_cost "16 frames" "$BUILD/tests/guests/cost.efi" -- 5 1
handler_cost GRUB --agent "--duration 9000" "${GRUB_WORKLOAD[@]}"
handler_cost Shell "${SHELL_WORKLOAD[@]}"

# Linux leaves Zen 2's counters running in its handler, so it can count that itself.
boot --pmu zen2 --disk "$BUILD/workloads/linux" --until "all done"
awk '$1 == "alone" { alone = $2 } $1 == "sampled" { sampled = $2 }
    END { printf "Linux perf record -g, 16 frames: %.0f\n", (sampled - alone) / 1000 }' console
