#!/usr/bin/env bats
# Logs of every format version open, whole. tests/fixtures/README.md says how each was made.
# shellcheck disable=SC2154 # bats sets stderr

load ../support/common
load ../support/stock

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
