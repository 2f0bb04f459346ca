#!/usr/bin/env bats
# The stated limits, each at its edge and far past it, under a cap on memory and CPU time.
# shellcheck disable=SC2154 # bats sets stderr

load ../support/common
load ../support/logs

# The sanitizers' own address space would not fit the cap.
capped() {
    prlimit --as=$((512 << 20)) --cpu=20 "$BUILD/pmckit" "$@"
}

# repeat COUNT LINES: with @ as a number that counts down to 1.
repeat() {
    seq "$1" -1 1 | log_each "$2"
}

one_sample() {
    log_image 0x7000 app
    log_symbol 0x7000 0 main
    log_sample 1 0x7004
}

# log_with COMMAND...: the file "log", with one good sample and then the command's records.
log_with() {
    { log_start && one_sample && "$@" && log_close; } | make_log log
}

# accepts SAMPLES, and refuses MESSAGE: of the file "log".
accepts() {
    run -0 --separate-stderr capped report log --format json
    same "$(jq .quality.recorded <<<"$output")$stderr" "$1"
}

refuses() {
    run -65 --separate-stderr capped report log --format folded
    contains "$stderr" "log: $1"
    same "$output" "main 1"
    at_most "$(wc -l <<<"$stderr")" 2
}

@test "a sample has 512 frames at most, which fill the longest record" {
    mapfile -t frames < <(yes 0x7005 | head -n 513)
    log_with log_sample 1 "${frames[@]:1}"
    accepts 2
    log_with log_sample 1000 "${frames[@]}"
    refuses "the record there has 4136 bytes, past the limit of 4128 (512 frames)"
}

@test "4,096 CPUs" {
    log_with repeat 4095 "$(FLAGS=0x@0000 log_sample 1 0x7004)"
    accepts 4096
    for format in text html firefox pprof callgraph; do
        capped report log --split-cpus --format "$format" -o out
    done
    { log_start && one_sample && FLAGS=$((4096 << 16)) log_sample 1000000 0x7004 && log_close; } | make_log log
    refuses "goes past the limit of 4096 CPUs"
}

@test "16,384 images at once, and 65,536 in all" {
    log_with repeat 16383 "$(log_image 0x@0000 app)"
    accepts 1
    log_with repeat 1000000 "$(log_image 0x@0000 app)"
    refuses "goes past the limit of 16384 images mapped at once"
    log_with repeat 65535 "$(log_image 0x10000 app@)"
    accepts 1
    log_with repeat 1000000 "$(log_image 0x10000 app@)"
    refuses "goes past the limit of 65536 distinct images"
}

@test "256 events, and 16,384 counters" {
    log_with repeat 255 "$(log_counter 0x@000 event@)"
    accepts 1
    log_with repeat 1000000 "$(log_counter 0x@000 event@)"
    refuses "goes past the limit of 256 events"
    log_with repeat 1000000 "$(log_counter 0x@000 cycles)"
    refuses "goes past the limit of 16384 counters"
}

@test "periods so long that their sum would overflow" {
    { log_start && one_sample && log_extension 4 16 "4:0x700 2:0 2:1 8:$((1 << 63))" && log_sample 2 0x7004 && log_close; } | make_log log
    refuses "goes past the limit of 55 bits for the total of an event"
}

@test "gprof refuses an image of over 256 MiB" {
    { log_start && log_extension 5 127 "8:0x7000 8:1 4:0xF0000000 4:0 4:4096 1:0 98=huge" && log_sample 1 0x7004; } | make_log log
    run -65 capped report log --format gprof -o gmon
    contains "$output" "huge: goes past gprof's limit of 256 MiB"
}

@test "half a million stored names in falling order, and 50,000 sessions, stay within the caps" {
    log_with repeat 500000 "$(log_symbol 0x7000 0x@0 name@)"
    accepts 1
    { repeat 50000 "$(log_start && one_sample)" && log_sample 200000 0x7004; } | make_log log
    for format in text html firefox; do
        capped report log --format "$format" -o "$format"
    done
    contains "$(cat text)" "250000 recorded"
}

@test "running out of memory has a status of its own, and names the request" {
    log_with repeat 1000000 "$(log_sample 1 0x@0000)"
    run -71 prlimit --as=$((64 << 20)) "$BUILD/pmckit" report log -o out
    [[ $output =~ ^pmckit:\ out\ of\ memory,\ on\ a\ request\ for\ ([0-9]+)\ bytes$ ]] || fail "$output"
    at_most "${BASH_REMATCH[1]}" $((64 << 20))
    [[ ! -e out ]]
}
