#!/usr/bin/env bats
# The defects of docs/manual/pmcstat.md. Each expected value follows from the log that the test writes.

load ../support/common
load ../support/logs

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    cat >k.c <<'END'
void leaf(void) { __asm__ volatile(".fill 15, 1, 0x90"); }
__attribute__((noreturn)) void fatal(void) { for (;;); }
void dies(void) { fatal(); }
void mid(void) { leaf(); leaf(); }
void a_function_with_a_name_of_more_than_thirty_characters(void) { mid(); }
void top(void) { mid(); dies(); }
END
    printf '__asm__(".globl etext; .type etext, @function; etext: ret");\n' >end.c
    gcc -g -O0 -fno-toplevel-reorder -nostdlib -static -no-pie -Wl,-z,noseparate-code,-Ttext-segment=0x200000,-e,top k.c end.c -o k
    LEAF=$(symbol_address k leaf) MID=$(symbol_address k mid) TOP=$(symbol_address k top)
    IN_MID=$((MID + 9)) IN_TOP=$((TOP + 9))
}

# Samples on standard input become the file "log".
log_of() {
    { log_start && log_map -1 0x200000 /k && cat; } | make_log log
}

pmcstat() {
    pmckit pmcstat -R log -r . -q "$@"
}

gprof_self() {
    gprof -b -p "$1" "$2" | awk -v name="$3" '$NF == name { print $3 + 0 }'
}

@test "D1: a call that ends its function is charged to that function" {
    log_sample 3 "$(symbol_address k fatal)" "$MID" | log_of
    contains "$(pmcstat -G -)" "[3]         dies"
    contains "$(pmcstat -a -)" "dies $PWD/k.c:3"
}

@test "D2, D3, D4: GNU gprof shows exact counts, past 65535 and for one address, and every arc" {
    log_sample 70000 $((LEAF + 4)) "$IN_MID" | log_of
    pmcstat -g -e
    same "$(gprof_self k cycles/k.gmon leaf)" 70000
    contains "$("$TOOLS/gmon_text" cycles/k.gmon)" "$(printf 'arc 0x%x 0x%x 70000' $((IN_MID - 1)) "$LEAF")"
}

@test "D3: every byte of every function goes to it, in images that are far apart" {
    cp k far
    { log_map -1 0xffffffff80200000 /far
        for ((at = MID; at < MID + 17; at++)); do log_sample 1 "$at" && log_sample 2 $((at - 0x80000000)); done; } | log_of
    pmcstat -g
    same "$(gprof_self k cycles/k.gmon mid)" 17
    same "$(gprof_self far cycles/far.gmon mid)" 34
}

@test "D5, D7: counters of one name are merged, and split on request" {
    { log_counter 0x100700 cycles && log_sample 50 "$LEAF" && PMCID=0x100700 FLAGS=0x10000 log_sample 10 "$LEAF"; } | log_of
    pmcstat -g -G graph -F calls
    same "$(gprof_self k cycles/k.gmon leaf)" 60
    same "$(grep ^@ graph)" "@ cycles [60 samples]"
    contains "$(cat calls)" "summary: 60"
    contains "$(pmckit report --root . --format callgraph --split-cpus log)" "@ cycles on CPU 1 [10 samples]"
}

@test "D6, D13: lines and link addresses work for a moved image under any root" {
    mkdir -p some/root && mv k some/root
    { log_start && log_map -1 0x7e000000 /k && log_sample 1 $((LEAF + 0x7de00000)); } | make_log log
    same "$(pmcstat -r some/root -a - | head -1)" "$(printf '0x%x leaf %s:1' "$LEAF" "$PWD/k.c")"
    same "$(pmcstat -r some/root -m -)" "$(printf '0x%x leaf 0x%x 0x%x' "$LEAF" "$LEAF" $((LEAF + 22)))"
}

@test "D8, D10: chains are whole, and recursion counts once, at its call site" {
    read -ra chain <<<"$(printf "$IN_MID $IN_TOP %.0s" {1..20})"
    log_sample 7 "$LEAF" "${chain[@]}" | log_of
    same "$(pmcstat -G - | grep -c '\[7\]')" 41
    pmcstat -F calls
    same "$(callgrind_annotate --inclusive=yes --auto=no calls | awk '/k.c:(mid|top|leaf) / { print $1 }' | sort -u)" 7
    contains "$(cat calls)" "$(printf '0x%x 4 7' $((IN_MID - 1)))"
}

@test "D9: unmapped addresses stay in the totals, and no call is invented" {
    { log_sample 3 0xdead0000 && log_sample 1 "$LEAF" 0xdead0000 "$IN_TOP"; } | log_of
    same "$(pmckit report --root . --format folded log)" $'[unknown] 3\ntop;[unknown];leaf 1'
    contains "$(pmcstat -G -)" "75.00%  [3]        [unknown]"
}

@test "D11, D12, D13: top's paths have their own counts, and offsets and long names are shown" {
    long=a_function_with_a_name_of_more_than_thirty_characters
    { log_sample 3 "$LEAF" "$IN_MID" "$IN_TOP" && log_sample 1 $((LEAF + 2)) $(($(symbol_address k $long) + 9)); } | log_of
    same "$(pmcstat -T -F /dev/null | sed -n 4,5p)" " 75.0 top@k mid leaf"$'\n'" 25.0 $long@k leaf"
    contains "$(pmcstat -I -G -)" "leaf+0x2 @"
    contains "$(pmcstat -A -G -)" "$(printf '0x%x @' $((LEAF + 2)))"
}

@test "D14: filter keeps what matches, and -x drops it" {
    cd "$CORPUS/threads"
    pmckit filter -p 2 log.pmclog - | cmp - expected/only-pid2.pmclog
    pmckit filter -x -t 101 log.pmclog - | cmp - expected/without-tid101.pmclog
    same "$(pmckit filter -j -x -e INST_RETIRED.ANY_P log.pmclog - | grep -c callchain)" 0
}

@test "D15: thread and process records are dumped" {
    contains "$(pmckit pmcstat -R "$CORPUS/records-v9/log.pmclog")" 'thr-create 100007 7'
}

@test "D16: damage costs only what it hit, and cuts and drops are reported" {
    { log_sample 10 "$LEAF" && echo 2 && log_sample 10 "$MID"; } | log_of
    printf '\0' | dd of=log bs=1 seek=$(($(stat -c %s log) - 5 * 40 + 3)) conv=notrunc status=none
    truncate -s -7 log
    run -65 pmcstat -G -
    contains "$output" "[18 samples]"
    contains "$output" "skipped 40 damaged bytes"
    contains "$output" "is cut off"
    contains "$output" "dropped some 1 time"
}

@test "D17: long records, large event numbers, undeclared counters and empty chains do no harm" {
    { echo "5 4:1 4:0xffffff00 4:0 4:0 8:1" && PMCID=9 log_sample 2 "$LEAF" && log_sample 1 &&
        echo "13 4:0 5000=x" && log_sample 3 "$LEAF"; } | log_of
    run -65 pmcstat -G -
    contains "$output" "@ pmc-9 [2 samples]"
    contains "$output" "@ cycles [3 samples]"
    contains "$output" "1 malformed"
}

@test "D18: every flag is honoured" {
    log_sample 2 "$LEAF" | log_of
    pmcstat -o printed -G - -F calls -v
    contains "$(head -1 printed)" "@ cycles"
    contains "$(cat printed)" "CONVERSION STATISTICS"
    contains "$(cat calls)" fn=leaf
    contains "$(pmcstat -m -)" leaf
    [[ ! -e ./- ]]
    contains "$(pmcstat -T)" "100.0 k "
}

@test "D19: mappings keep their slide through a fork, a trim and an exit" {
    { log_start && log_map 5 0x600000 /k && echo "11 4:5 4:6" && echo "15 4:6 4:0 8:0x600000 8:$((MID + 0x400000))" &&
        echo "12 4:6 4:0" && PID=6 FLAGS=1 log_sample 1 $((MID + 0x400000)) && PID=6 FLAGS=1 log_sample 2 $((LEAF + 0x400000)) &&
        PID=5 FLAGS=1 log_sample 4 $((LEAF + 0x400000)); } | make_log log
    same "$(pmckit report --root . --format folded log)" $'[unknown] 2\nleaf 4\nmid 1'
}

@test "D20: summary takes few processes and named events, and all JSON is valid" {
    { echo "20 4:5 4:0 20=only" && PID=5 log_sample 4 "$LEAF"; } | log_of
    same "$(pmckit summary -k 9 log)" $'cycles:\n\tonly: 4'
    pmckit filter -j "$CORPUS/records-v10/log.pmclog" - | jq -e .type >/dev/null
}

@test "D21: counts have 64 bits, and ties go by name" {
    { log_start && echo "5 4:0x700 4:0 4:0 4:0 8:3000000000" && log_map -1 0x200000 /k &&
        log_sample 2 "$TOP" && log_sample 2 "$LEAF" && log_sample 2 "$MID"; } | make_log log
    same "$(pmcstat -G - | awk '/ @ / { printf "%s ", $3 }')" "leaf mid top "
    same "$(pmckit report --root . --format json log | jq '.events[0].cost')" 18000000000
}

@test "the combinations that pmcstat refuses, and its exit statuses" {
    log_sample 1 "$LEAF" | log_of
    for flags in "-O x" "-t 1" "-S cycles" "ls" "-R log" "-T -l 1" "-m x -g" "-a x -G y" "-e" "-D ." "-f threshold=1" \
        "-F x -f nonsense" "-n 5" "-C" "-G x -z 0" "-w 0" "-G x -c 1,x" "-N" "-d" "-Z"; do
        read -ra words <<<"$flags"
        run -64 pmcstat "${words[@]}"
    done
    run -64 pmckit pmcstat -G x
    run -71 pmckit pmcstat -R missing
    run -71 pmcstat -G no/such/folder
    run -71 pmcstat -g -D missing
}

@test "logs come from a pipe, gzip and a socket; old ones get their version named" {
    log_sample 2 "$LEAF" | log_of
    contains "$(gzip <log | pmckit pmcstat -R - -r . -q -G -)" "[2 samples]"
    port=$((20000 + $$ % 20000))
    pmckit pmcstat -R ":$port" -r . -q -G graph 3>&- &
    socat -u open:log "tcp:127.0.0.1:$port,retry=100,interval=0.1"
    wait $!
    contains "$(cat graph)" "[2 samples]"
    printf '\x14\x00\x02\xee%16s' "" >old
    run -65 pmckit pmcstat -R old
    contains "$output" "version 3.1"
}

@test "gprof, callgrind_annotate and addr2line agree with the text report on the corpus" {
    cd "$CORPUS/deep"
    out=$BATS_TEST_TMPDIR
    pmckit report --root . --no-inline log.pmclog --format json -o "$out/json" --format gprof -o "$out/g" --format callgrind -o "$out/calls"
    ours() { jq -r ".events[0].functions[] | select(.$1 > 0) | \"\(.name) \(.$1)\"" "$out/json" | sort; }
    annotated() { callgrind_annotate --auto=no --threshold=100 "$@" "$out/calls" | sed -nE 's/^ *([0-9,]+) .*\.c:([a-z_0-9]+) .*/\2 \1/p' | tr -d , | sort; }
    diff <(ours self_samples) <(annotated)
    diff <(ours total_samples) <(annotated --inclusive=yes)
    last=$(nm -n kernel | awk '$2 ~ /[Tt]/ { name = $3 } END { print name }')
    diff <(ours self_samples | grep -v "^$last ") <(gprof -b -p kernel "$out/g/cycles/kernel.gmon" | awk '$3 + 0 > 0 && $1 ~ /^[0-9]/ { print $NF, $3 + 0 }' | sort)
    pmckit pmcstat -R log.pmclog -r . -q -a - | awk 'last == "--" || NR == 1 { print } { last = $0 }' | sort -u >"$out/ours"
    diff <(cut -d' ' -f2- "$out/ours") <(cut -d' ' -f1 "$out/ours" | addr2line -f -e kernel | sed 's/ (disc.*//' | paste -d' ' - -)
}
