#!/usr/bin/env bats
# Each export, read by the program that it is for.

load ../support/common

setup_file() {
    cd "$BATS_FILE_TMPDIR" && boot --pmu none "$GUESTS/split.efi"
}

# ours FUNCTION KEY
ours() {
    pmckit report --format json "$BATS_FILE_TMPDIR/pmckit.pmclog" | jq ".events[0].functions[] | select(.name == \"$1\").$2"
}

@test "go tool pprof shows our numbers, with lines and labels" {
    pmckit report "$BATS_FILE_TMPDIR/pmckit.pmclog" --format pprof -o profile.pb.gz
    pprof() { HOME=$PWD go tool pprof -symbolize=none "$@" profile.pb.gz; }
    pprof -top -unit=ns >top
    for name in sixty thirty ten; do
        same "$(awk -v name="$name" '$6 == name { print $1 }' top)" "$(ours "$name" self)ns"
    done
    grep -qE 'sixty .*split\.c:[0-9]+' <(pprof -top -lines)
    contains "$(pprof -tags)" cpu
}

@test "Firefox Profiler shows our numbers" {
    pmckit report "$BATS_FILE_TMPDIR/pmckit.pmclog" --format firefox -o profile.json
    profiler() { HOME=$PWD timeout 120 "$DOWNLOADS/firefox/node_modules/.bin/profiler-cli" "$@" 3>&-; }
    profiler load profile.json
    profiler thread select t-0 && profiler thread functions >table || :
    profiler stop
    for name in sixty thirty ten; do
        grep -qE "\b$name\b.*self: $(ours "$name" self_samples)\b" table
    done
}
