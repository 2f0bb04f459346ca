#!/bin/bash
# The host tool on synthetic logs, beside the time to merely read each.
# shellcheck source=../support/bench.bash
source "$(dirname "$0")/../support/bench.bash"

PMCSTAT=("$PMCKIT" pmcstat -q -r . -k . -R log)

make_kernel
for samples in ${SAMPLES:-1000 100000 1000000 10000000}; do
    for cpus in 1 4; do
        make_log "$samples" "$cpus"
        echo "$samples samples on $cpus CPUs"
        measure "read the file" cat log
        measure "pmcstat -G -z 16" "${PMCSTAT[@]}" -z 16 -G /dev/null
        measure "pmcstat -F" "${PMCSTAT[@]}" -F /dev/null
        measure "pmcstat -g" "${PMCSTAT[@]}" -g
        measure "pmcstat -m" "${PMCSTAT[@]}" -m /dev/null
        measure "pmcstat -a" "${PMCSTAT[@]}" -a /dev/null
        measure "dump" "${PMCSTAT[@]}"
        measure "filter" "$PMCKIT" filter -c 0 log /dev/null
        ((cpus == 4)) || continue
        ((samples == 100000)) && for flags in "-z 16 -G /dev/null" "-F /dev/null" -g ""; do
            read -ra words <<<"$flags"
            valgrind --tool=cachegrind --cache-sim=no --cachegrind-out-file=/dev/null "${PMCSTAT[@]}" "${words[@]}" \
                2>&1 >/dev/null | awk -v flags="${flags:-dump}" '/I +refs/ { print "instructions,", flags ":", $NF }'
        done
        ((samples == 1000 || samples == 1000000)) || continue
        for format in text folded html svg pprof firefox json; do
            measure "report --format $format" "$PMCKIT" report --root . --format "$format" -o /dev/null log
        done
        measure "diff" "$PMCKIT" diff --root . log log
        measure "top" "$PMCKIT" top --root . log
    done
done
