#!/usr/bin/env bats
# Logs whose period changes: stock readers get the right shares, and our own counts add up.
# shellcheck disable=SC2154 # bats sets stderr

load ../support/common
load ../support/logs
load ../support/stock

# The functions f0 to f15 have 16 bytes each, and main calls them.
log_program() {
    log_start && log_writer && log_map -1 0x7000 kernel && log_image 0x7000 kernel
    log_symbol 0x7000 0x800 main
    seq 0 15 | log_each "$(log_symbol 0x7000 0x@0 f@)"
}

# random_log SEED: 2,000 samples, with periods over four powers of ten. "costs" has each PC's.
random_log() {
    log_program
    awk -v seed="$1" -v period="$(log_period %d)\n" -v sample="$(log_sample 1 %d %d)\n" 'BEGIN {
        srand(seed)
        for (i = 0; i < 2000; i++) {
            if (i % 50 == 0)
                printf period, cost = int(10 ^ (1 + 4 * rand()))
            pc = 28672 + int(256 * rand() * rand())
            printf sample, pc, 30721 + int(8 * rand())
            print pc, cost >"costs"
        } }'
    log_close
}

@test "a stored log has a callchain for each unit of cost, and our reports do not change" {
    { log_program && log_period 100 && log_sample 60 0x7004 && log_period 300 && log_sample 20 0x7014 && log_close; } | make_log taken
    pmckit record taken -o stored
    same "$(stock_records stored | sort | uniq -c | xargs)" "60 sample $((0x7004)) 60 sample $((0x7014))"
    same "$(pmckit report stored -f json | jq -c '.events[0].functions | map([.name, .self, .self_samples])')" \
        '[["f0",6000,60],["f1",6000,20]]'
    same "$(quality recorded stored)" 80
}

@test "whatever the periods, each function is within one sample, and the log at most doubles" {
    for seed in 1 2 3 4 5; do
        random_log "$seed" | make_log taken
        pmckit record taken -o stored
        stock_records stored | awk 'NR == FNR { costs[int($1 / 16)] += $2; cost += $2; next }
            { counts[int($2 / 16)]++; count++ }
            END { if (count < 2000 || count > 4000) exit 1
                for (f in costs) if ((counts[f] - count * costs[f] / cost) ^ 2 > 1.5 ^ 2) exit 1 }' costs -
        diff <(pmckit dump taken | grep -v ^map-in) <(pmckit dump stored)
    done
}

@test "filter evens out what it keeps, and evening twice changes nothing" {
    { log_program && log_period 100 && log_sample 10 0x7004 && log_period 200 && log_sample 10 0x7014 &&
        log_period 90000 1 && FLAGS=0x10000 log_sample 10 0x7024 && log_close; } | make_log taken
    pmckit record taken -o stored
    pmckit record stored -o again
    cmp stored again
    pmckit filter --cpu 0 stored first
    same "$(stock_records first | sort | uniq -c | xargs)" "10 sample $((0x7004)) 20 sample $((0x7014))"
}

@test "the deepest sample is not lost when it is too light for a record of its own" {
    mapfile -t frames < <(yes 0x7805 | head -n 511)
    { log_program && log_period 1 && log_sample 1 0x7004 "${frames[@]}" && log_period 1000 && log_sample 9 0x7014 && log_close; } | make_log taken
    pmckit record taken -o stored
    stock_records stored >/dev/null
    diff <(pmckit dump taken | grep -v ^map-in) <(pmckit dump stored)
}

@test "a log with one period is stored as it came, and an uneven one in a pipe gets a warning" {
    { log_start && log_writer && log_period 100 && log_sample 60 0x7004 && log_close; } | make_log steady
    pmckit record steady -o stored
    cmp steady stored
    random_log 1 | make_log taken
    pmckit record taken -o - 2>messages | cat >piped
    contains "$(cat messages)" "stock pmcstat does not"
    same "$(quality recorded piped)" 2000
}

@test "FreeBSD's samples are kept, whatever their unassigned flags" {
    { log_start && FLAGS=0x400 log_sample 3 0x7004 && log_close; } | make_log log
    same "$(quality recorded log)" 3
}

@test "weighted counts add up to the samples, in every format that has them" {
    for seed in 1 2 3; do
        random_log "$seed" | make_log log
        pmckit report log -f callgraph -o graph -f folded -o folded -f callgrind -o grind -f firefox -o fox -f gprof -o gmon
        same "$(head -n 1 graph)" "@ cycles [2000 samples]"
        same "$(awk -F'[][]' '/^[0-9]/ { roots += $2 } /^ [0-9]/ { callers += $2 } END { print roots, callers }' graph)" "2000 2000"
        same "$(awk '{ total += $NF } END { print total }' folded)" 2000
        same "$(awk '/^calls=/ { getline; next } /^0x/ { total += $3 } END { print total }' grind)" 2000
        same "$(jq '[.threads[].samples.weight[]] | add' fox)" 2000
        same "$("$TOOLS/gmon_text" gmon/cycles/kernel.gmon | awk '$1 == "bucket" { total += $3 } END { print total }')" 2000
    done
}

@test "annotate weighs samples by their periods" {
    start=$(symbol_address "$CORPUS/flat/kernel" copy_page)
    { log_start && log_map -1 0x200000 "$CORPUS/flat/kernel" && log_writer && log_period 100 && log_sample 30 "$start" &&
        log_period 900 && log_sample 10 $((start + 8)) && log_close; } | make_log log
    same "$(pmckit report log -f annotate | grep -oP '\| +\K[0-9]+ +[0-9.]+%' | xargs)" "10 25.0% 30 75.0%"
}
