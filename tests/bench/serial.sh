#!/bin/bash
# Bytes a sample on the serial link, with all framing, and stacks a second at 115200 baud.
# shellcheck source=../support/bench.bash
source "$(dirname "$0")/../support/bench.bash"

# With --baud the agent sends no faster than a real line would, in the target's time.
# The seconds are the run's, or the line's if that went on for longer.
over_serial() {
    local name=$1
    shift
    boot --pmu none --link serial --baud 115200 --save-wire wire "$@"
    "$PMCKIT" report --format json | jq -r --arg name "$name" --argjson bytes "$(wc -c <wire)" '
        ([(.logs[0] | (.last_tsc - .first_tsc) / .tsc_hz), $bytes / 11520] | max) as $seconds |
        .quality.recorded as $samples |
        "\($name): \($bytes / $samples * 100 | round / 100) bytes a sample, \($samples / $seconds | round) stacks" +
        " a second, \(.quality.dropped + .quality.lost_on_link) lost"'
}

for rate in 1000 4000 6000; do
    over_serial "GRUB at $rate Hz" -F "$rate" --until "workload done" "${GRUB_WORKLOAD[@]}"
    over_serial "Shell at $rate Hz" -F "$rate" "${SHELL_WORKLOAD[@]}"
done
over_serial "example kernel at 4000 Hz" -F 4000 --cpus 2 "$BUILD/examples/kernel-picolibc.elf"

make_kernel
make_log 100000 4
awk -v bytes="$("$BUILD/tests/tools/encode_log" <log | wc -c)" 'BEGIN { printf "genlog: %.2f bytes a sample\n", bytes / 100000 }'
