#!/usr/bin/env bats
# How a run ended, and files that hold several runs.
# shellcheck disable=SC2154 # bats sets stderr

load ../support/common
load ../support/logs

RETURNED=2 POWERED_OFF=4 RESET=7 CRASHED=8
NOT_FOUND=0x800000000000000E

# [VERSION=] [NAME=] one_run SAMPLES REASON [STATUS [ADDRESS]]
one_run() {
    log_start && log_writer "${VERSION:-2}" && log_image 0x7000 app && log_symbol 0x7000 0 "${NAME:-work}"
    log_sample "$1" 0x7004
    if [[ ${VERSION-} == 1 ]]; then log_extension 12 12 "4:$2 8:${3:-0}"; else log_exit "${@:2}"; fi
    log_close
}

ending() {
    pmckit report --format json "$1" | jq -r '.logs[].ending | "\(.reason) \(.failed) \(.status)"'
}

@test "every format shows a crash: in the report, or on standard error if it has no place there" {
    one_run 10 $CRASHED 13 0x7008 | make_log log
    one_run 10 $RETURNED | make_log good
    crash="crashed with #GP (vector 13) at 0x7008 in work"
    for format in text html svg json firefox callgrind; do
        contains "$(pmckit report log --format $format)" "$crash"
        contains "$(pmckit report good --format $format)" returned
    done
    contains "$(pmckit report log --format pprof | zcat | strings)" "$crash"
    for format in folded callgraph pcs frames gprof; do
        run -0 --separate-stderr pmckit report log --format $format -o crashed.$format
        contains "$stderr" "log: the target $crash"
        run -0 --separate-stderr pmckit report good --format $format -o good.$format
        contains "$stderr" "good: the target returned"
        diff -r crashed.$format good.$format
    done
    pmckit report log --format callgrind -o out
    callgrind_annotate out | grep -qE '^ *10 .*work'
    contains "$(pmckit dump log)" "end       8 0xd 0x7008"
    contains "$(pmckit pmcstat -q -R log -G graph 2>&1)" "$crash"
    contains "$(pmckit summary log 2>&1)" "$crash"
    same "$(pmckit pmcstat -q -R good -G graph 2>&1)" ""
}

@test "annotate shows the end too" {
    { log_start && log_map -1 0x200000 "$CORPUS/flat/kernel" && log_sample 3 "$(symbol_address "$CORPUS/flat/kernel" copy_page)" &&
        log_exit $RESET && log_close; } | make_log log
    contains "$(pmckit report log --format annotate)" "until the target reset the machine"
}

@test "diff fails on each bad end, on either side, and passes each good one" {
    one_run 1000 $RETURNED | make_log base
    for end in "$RETURNED $NOT_FOUND" "$POWERED_OFF 1" 6 $RESET "$CRASHED 13" 9 10 12 99; do
        read -ra words <<<"$end"
        one_run 30 "${words[@]}" | make_log bad
        run -1 pmckit diff --fail-above 2 base bad
        contains "$output" "--allow-failed accepts this"
        run -1 pmckit diff bad base
        pmckit diff --allow-failed --fail-above 2 base bad
    done
    for reason in 1 $RETURNED 3 $POWERED_OFF 5 11; do
        one_run 30 "$reason" | make_log good
        pmckit diff --fail-above 2 base good
    done
}

@test "every format of diff shows the ends" {
    one_run 10 $RETURNED | make_log base
    one_run 10 $RESET | make_log new
    for format in text markdown json svg; do
        run -1 --separate-stderr pmckit diff base new --format $format
        contains "$output" "reset the machine"
        contains "$output" returned
    done
}

@test "the ends in logs of version 1 keep their meaning" {
    VERSION=1 one_run 10 $POWERED_OFF | make_log off
    VERSION=1 one_run 10 $RETURNED $NOT_FOUND | make_log failed
    one_run 10 $POWERED_OFF | make_log new
    same "$(ending off)" "reset-or-powered-off false 0x0"
    same "$(ending new)" "powered-off false 0x0"
    same "$(ending failed)" "returned true 0x800000000000000e"
    pmckit diff off new
    run -1 pmckit diff off failed
}

@test "each log in a file is a run, plain or gzip'ed, closed or not" {
    NAME=first one_run 10 $RESET | make_log 1
    NAME=second one_run 20 $RETURNED | sed 's/0x70/0x90/g; $d' | make_log 2
    NAME=third one_run 40 $RETURNED | sed 's/0x70/0xA0/g' | make_log 3
    cat 1 2 3 >all
    gzip -k all 1 2 3
    cat 1.gz 2.gz 3.gz >members.gz
    cat 1.gz 2 3 >packed-first
    cat 1 2.gz 3 >plain-first
    for file in all all.gz members.gz packed-first plain-first; do
        same "$(pmckit report $file -f folded)" $'first 10\nsecond 20\nthird 40'
        same "$(pmckit report $file -f json | jq -c '[.logs[] | [.run, .samples, .ending.failed, .ending.complete]]')" \
            '[[1,10,true,true],[2,20,false,false],[3,40,false,true]]'
        same "$(pmckit dump $file | grep -c ^callchain) $(pmckit pmcstat -R $file | grep -c ^initlog)" "70 3"
        contains "$(pmckit pmcstat -q -R $file -G -)" "[70 samples]"
        pmckit summary $file
        pmckit filter $file - | cmp - all
        for run in 1 2 3; do
            pmckit filter --run $run $file - | cmp - $run
            diff <(pmckit dump --run $run $file) <(pmckit dump $run)
        done
    done
    run -0 pmckit report all
    contains "$output" "3 runs merged, on 1 CPU, 1 failed, 1 incomplete; --run N chooses one"
    contains "$output" "all, run 1: 10 samples in 16.0 us, until the target reset the machine"
    same "$(pmckit report all --run 2 -f folded)" "second 20"
    contains "$(pmckit pmcstat -q --run 3 -R all -G -)" "[40 samples]"
    run -66 pmckit report all --run 4
    contains "$output" "all: has no run 4, as it holds only 3"
}

@test "a gzip'ed log is found after a plain one, wherever the reads part them" {
    one_run 10 $RETURNED | make_log plain
    one_run 20 $RETURNED | make_log second && gzip second
    cat plain second.gz >both
    joint=$(wc -c <plain)
    for first in $((joint - 9)) "$joint" $((joint + 1)) $((joint + 2)) $((joint + 3)); do
        in_two_reads() { head -c "$first" both && sleep 0.3 && tail -c +$((first + 1)) both; }
        same "$(in_two_reads | pmckit report - -f json | jq -c '[.logs[].samples]')" "[10,20]"
    done
    pmckit record both -o recorded
    same "$(pmckit report recorded -f json | jq -c '[.logs[].samples]')" "[10,20]"

    # A capture has no last record, so there the joint is only noticed.
    run -65 pmckit record <(cat plain && echo "console text" && cat second.gz) -o recorded
    contains "$output" "join such files with zcat -f"
    same "$(quality recorded recorded)" 10

    # An address that starts like a gzip file stays an address.
    { log_start && log_writer && log_sample 5 0x7004 0x88B1F && log_close; } | make_log lookalike
    pmckit filter lookalike - | cmp - lookalike
}

@test "a log that is cut inside a sample does not swallow the start of the next" {
    # shellcheck disable=SC2046 # one word for each frame
    { log_start && log_writer && log_sample 3 $(seq 4096 4159); } | make_log first
    one_run 20 $RETURNED | make_log second
    for ((missing = 4; missing <= 400; missing += 4)); do
        head -c -$missing first | cat - second >both
        same "$missing $(pmckit report both -f json 2>/dev/null | jq -c '[.logs[].samples]')" "$missing [2,20]"
    done
}

@test "a gzip'ed file that is cut gives its whole records, and a corrupt one fails" {
    one_run 20000 $RETURNED | make_log log
    gzip log
    head -c -1000 log.gz >cut.gz
    run -0 --separate-stderr pmckit dump cut.gz
    contains "$stderr" "cut.gz: its compressed data is cut off"
    same "$(grep -c ^callchain <<<"$output")" "$(zcat cut.gz 2>/dev/null | pmckit dump - | grep -c ^callchain)"
    cat <(head -c -8 log.gz) <(printf 'mismatch') >corrupt.gz
    run -74 pmckit report corrupt.gz
    contains "$output" "corrupt.gz: cannot read all of it"
}

@test "FreeBSD's logs can be joined too" {
    cd "$CORPUS/flat"
    same "$(cat log.pmclog log.pmclog | pmckit report --root . - -f json | jq -c '[.logs[].samples, .quality.unresolved]')" "[315,315,0]"
}

@test "diff compares like numbers of runs, or those that are chosen" {
    one_run 100 $RETURNED | make_log base
    one_run 5 $CRASHED 14 | cat - <(one_run 100 $RETURNED) | make_log new
    run -65 pmckit diff base new
    contains "$output" "base has 1, and new has 2"
    pmckit diff --fail-above 0 --new-run 2 base new
    run -1 pmckit diff --base-run 1 new base
    contains "$output" "new: the target crashed with #PF"
    run -1 pmckit diff new new
    contains "$output" "new, run 1: the target crashed"
}

@test "damage counts against the run that has it" {
    one_run 10 $RETURNED | make_log log
    cat <(head -c -80 log) log >joined
    run -65 --separate-stderr pmckit report joined -f folded
    same "$output" "work 19"
    run -65 pmckit report joined --run 1
    pmckit diff --new-run 2 log joined
}

@test "what follows a close record and is no log gets a warning" {
    one_run 10 $RETURNED | make_log log
    cat log <(head -c 500 /dev/zero) >padded
    run -0 pmckit report padded
    contains "$output" "the 500 bytes after its last log hold no record"
    cat log <(printf 'lost' && tail -c +5 log) >headless
    run -65 pmckit report headless
    contains "$output" "16 records follow a close record and start no log"
}

@test "a run is on the CPUs that took part, whatever the agent had room for" {
    one_run 10 $RETURNED | sed "s/^$(log_writer)$/$(log_writer 2 8)/" | make_log log
    contains "$(pmckit dump log)" "writer    2 0x0 8"
    contains "$(pmckit report log)" " on 1 CPU,"
}
