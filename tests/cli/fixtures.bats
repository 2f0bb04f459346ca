#!/usr/bin/env bats
# Logs of every format version open, whole. tests/fixtures/README.md says how each was made.
# shellcheck disable=SC2154 # bats sets stderr

load ../support/common

FIXTURES=$ROOT/tests/fixtures

@test "the first log of format version 1" {
    diff <(pmckit report --format folded "$FIXTURES/version-1.pmclog.gz") "$FIXTURES/version-1.folded"
}

@test "a log of pmckit 0.1.0 gives the numbers that 0.1.0 gave, with no warning" {
    log=$FIXTURES/release-0.1.0.pmclog.gz
    run -0 --separate-stderr pmckit report --no-inline "$log" -f folded -o folded -f json -o json
    same "$stderr" "pmckit: $log: the target returned"
    diff folded "$FIXTURES/release-0.1.0.folded"
    diff <(jq '.logs[] |= {tsc_hz, first_tsc, last_tsc}' json) <(jq 'del(.logs[].name)' "$FIXTURES/release-0.1.0.json")
    pmckit diff --fail-above 0 "$log" "$log"
}

@test "a file of format version 2, with an evened run and a crashed one" {
    log=$FIXTURES/version-2.pmclog.gz
    pmckit report --no-inline "$log" -f json -o json
    same "$(jq '.logs[].samples' json)" "$(pmckit dump "$log" | awk '$1 == "totals" { print $4 }')"
    same "$(jq -r '.logs[].ending.text' json)" $'returned\ncrashed with #UD (vector 6) at 0x1e4e511e in efi_main'
    pmckit report --no-inline --run 1 "$log" -f folded -o folded
    total=$(awk '{ total += $2 } END { print total }' "$FIXTURES/version-2.counts")
    while read -r name count; do
        near "$(share folded ";$name\$")" "$(awk "BEGIN { print 100 * $count / $total }")" 0.5
    done <"$FIXTURES/version-2.counts"
}
