#!/usr/bin/env bats
# The formats, diff, and what happens to bad input and bad output.
# shellcheck disable=SC2154 # bats sets stderr

load ../support/common
load ../support/logs

# agent_log EARLY LATE [EVENT [BASE]]: main calls `early`, and then `late`, for so many samples.
agent_log() {
    local base=${4:-0x7000}
    log_start "${3:-cycles}"
    log_image "$base" "${IMAGE:-app}"
    log_symbol "$base" 0 main
    log_symbol "$base" 16 "${EARLY:-early}"
    log_symbol "$base" 32 late
    log_sample "$1" $((base + 20)) $((base + 5))
    log_sample "$2" $((base + 36)) $((base + 9))
    log_close
}

browse() {
    cat "$1" <(echo '<script>') "$ROOT/tests/cli/page_steps.js" <(echo '</script>') >driven.html
    HOME=$PWD timeout 120 chromium --headless --no-sandbox --disable-gpu --disable-background-networking --window-size=1200,900 \
        --dump-dom "file://$PWD/driven.html" 2>/dev/null | sed -n 's/.*<title>\(.*\)<\/title>.*/\1/p' | head -1
}

@test "the page zooms, searches and selects a range, by pointer and by key" {
    agent_log 750 250 | make_log log
    pmckit report log --format html -o page.html
    same "$(browse page.html)" "first=75.0% early|zoomed=late|callers=25.0%mainapp|up=main|search=25.0% match|range=100.0% late"
    same "$(grep -cE 'https?://|src=' page.html)" 0
}

@test "flamegraph.pl reads the folded stacks, and our own SVG has the same numbers" {
    agent_log 750 250 | make_log log
    contains "$(pmckit report log --format folded | perl /usr/share/perl5/Devel/NYTProf/flamegraph.pl)" "late (250 samples, 25.00%)"
    contains "$(pmckit report log --format svg)" "late (250 samples, 25.00%)"
}

@test "several logs are merged, and filters choose among their samples" {
    agent_log 750 250 | make_log one
    agent_log 100 100 cycles 0x9000 | make_log two
    same "$(pmckit report one two --format folded)" $'main;early 850\nmain;late 350'
    same "$(pmckit report one --time 0.0008- --format folded)" "main;late 206"
    same "$(pmckit report one --image APP -x --format folded)" ""
}

@test "hostile names stay text in every format and file name" {
    name='</script><b>;"\x27\x0a\x1b[2J../..\xff\x20|*'
    EARLY=$name IMAGE="../$name" agent_log 750 250 "../$name" | make_log log
    agent_log 10 10 "../$name" | make_log base
    for format in text callgraph callgrind folded firefox svg html json pcs frames; do
        pmckit report log --format "$format" -o "out.$format"
    done
    pmckit report log --format pprof | zcat | strings >out.pprof
    for format in text markdown json svg; do pmckit diff base log --format "$format" -o "out.diff.$format"; done
    pmckit dump log >out.dump
    pmckit top log >out.top
    for file in out.*; do
        iconv -f utf-8 -t utf-8 "$file" >/dev/null
        lacks "$(cat "$file")" $'\e'
    done
    lacks "$(cat out.html out.svg out.diff.svg out.diff.markdown)" '<b>'
    jq . out.json out.firefox out.diff.json >/dev/null
    same "$(awk -F';' '{ print NF }' out.folded)" $'2\n2'
    contains "$(browse out.html)" "first=75.0% &lt;/script&gt;&lt;b&gt;"
    mkdir inside && pmckit report log --format gprof -o inside/g
    same "$(find . -name '*.gmon' | grep -cE '^\./inside/g/[A-Za-z0-9._+-]+/[A-Za-z0-9._+-]+$')" 1
}

@test "callgrind files keep to the format's grammar, whatever the names" {
    IMAGE='(1)' EARLY='(2)' agent_log 3 1 4k-pages | make_log log
    pmckit report log --format callgrind -o out
    same "$(head -n 1 out)" "# callgrind format"
    grep -qE '^events: [A-Za-z][^ ]*$' out
    same "$(grep -cE '^[a-z]+= *\(' out)" 0
    callgrind_annotate out | grep -qE '^ *3 .*_\(2\) \[_\(1\)\]'
}

@test "diff names what grew first, tells noise from change, and gates" {
    agent_log 7000 3000 | make_log base
    agent_log 7020 3300 cycles 0x9000 | make_log new
    run --separate-stderr -1 pmckit diff --fail-above 2 base new
    contains "$(sed -n 5p <<<"$output")" "grew     late"
    contains "$(sed -n 6p <<<"$output")" "noise    early"
    contains "$stderr" "late grew by 3.00%"
    pmckit diff --fail-above 4 base new
    pmckit diff --fail-above 1 new base
    agent_log 10 10 instructions | make_log other
    run -65 pmckit diff base other
}

@test "a bad profile does not pass diff" {
    agent_log 10 10 | make_log base
    agent_log 10 10 | sed '$d' | make_log unclosed
    agent_log 10 10 | sed '$i 2 4:0x700 4:0 4:1 4:5' | make_log lossy
    agent_log 0 0 | make_log empty
    for log in unclosed lossy empty; do run -1 pmckit diff base "$log"; done
    pmckit diff --allow-unclosed base unclosed
    pmckit diff --max-lost 30 base lossy
}

@test "annotate shows source, instructions and samples" {
    cd "$CORPUS/flat"
    run -0 pmckit report --root . log.pmclog --format annotate --function copy_page
    contains "$output" "kernel.c:"
    grep -qE '\| +36 .* 20018[c-f]  [a-z]+' <<<"$output"
    run -65 pmckit report --root . log.pmclog --format annotate --function nothing
}

@test "a log cut at any byte gives its whole records" {
    agent_log 3 3 | make_log log
    size=$(stat -c %s log)
    for ((cut = 0; cut < 150; cut += 1)); do
        same "$(head -c $((size - 16 - cut)) log | "$BUILD/pmckit" dump - 2>/dev/null | grep -c ^callchain)" $((6 - (cut + 47) / 48))
    done
}

@test "a report of a damaged log has all that can be read, and says that it is damaged" {
    agent_log 3 3 | make_log log
    printf '\0' | dd of=log bs=1 seek=$(($(stat -c %s log) - 16 - 2 * 48 + 3)) conv=notrunc status=none
    run -65 --separate-stderr pmckit report log --format folded
    same "$output" $'main;early 3\nmain;late 2'
    contains "$stderr" "skipped 48 damaged bytes"
}

@test "two reports to one file follow each other, under whatever names" {
    agent_log 3 0 | make_log log
    echo earlier >out
    pmckit report log -f folded -o out -f folded -o ./out
    same "$(cat out)" $'main;early 3\nmain;early 3'
}

@test "a full disk, a closed pipe and an unwritable place are errors; inputs are never overwritten" {
    agent_log 100000 1 | make_log log
    run -74 pmckit report log -o /dev/full
    run -74 pmckit record log -o /dev/full
    run -73 pmckit report log -o missing/out
    run ! bash -o pipefail -c "'$PMCKIT' dump log | true"
    before=$(cksum log)
    ln log alias
    run -73 pmckit report log -o alias
    run -73 pmckit filter log log
    run -73 pmckit record log -o log
    same "$(cksum log)" "$before"
}

@test "a file that is no log is called what it is" {
    : >empty
    printf 'PERFILE2%100s' "" >perf.data
    for case in "empty:is empty" "perf.data:a perf.data file" "$LIB/pmckit.efi:a PE program" "$ROOT/LICENSE:not a pmclog file"; do
        run -65 pmckit report "${case%%:*}"
        contains "$output" "${case#*:}"
    done
}

@test "a recorder that is killed leaves a readable log" {
    agent_log 50 50 | sed '$d' | make_log log
    mkfifo pipe
    "$PMCKIT" record pipe 3>&- &
    exec {writer}>pipe
    cat log >&"$writer"
    wait_until test -s pmckit.pmclog
    kill -KILL $!
    same "$(quality recorded)" 100
}

@test "the help and the manual list the same formats" {
    diff <(pmckit report --help | sed -n '/^Formats:/,/^$/s/^  \([a-z]\+\) .*/\1/p') \
        <(sed -n '/^| .--format/,/^$/p' "$ROOT/docs/manual/reports.md" | cut -d'|' -f2 | grep -oP '`\K[a-z]+' | sort)
    run -64 pmckit report --format none
    contains "$output" "annotate, callgraph, "
}

@test "-x keeps exactly the samples that the same options would drop" {
    agent_log 750 250 | sed "\$i $(FLAGS=0x10000 log_sample 30 0x7024)\n$(FLAGS=0x10000 log_sample 7 0x9000)" | make_log log
    samples() { pmckit filter -j "$@" log - | grep callchain; }
    for options in "--image app --time 0-0.0005" "--image app --cpu 1" "--cpu 0 --cpu 1 --time 0.001- -e cycles"; do
        read -ra words <<<"$options"
        samples "${words[@]}" >kept && samples -x "${words[@]}" >rest
        diff <(sort kept rest) <(samples | sort)
    done
    same "$(pmckit report log -x --image app --cpu 1 -f folded)" $'[unknown] 7\nmain;early 750\nmain;late 250'
    run -64 pmckit report log -x
}

@test "a filter that is malformed, or cannot be applied, is an error and writes nothing" {
    agent_log 5 5 | sed '1s/8:1000000000/8:0/' | make_log log
    run -64 pmckit report log --cpu one
    contains "$output" "'one' is not a whole number"
    run -66 pmckit report log --symbols missing
    run -65 pmckit report log --time 0-1 -o out
    contains "$output" "log: has no calibrated clock"
    run -65 pmckit filter --time 0-1 log out
    [[ ! -e out ]]
}

@test "every command has help with an example" {
    for command in $(pmckit --help | sed -n 's/^  \([a-z]\+\)  .*/\1/p'); do
        pmckit "$command" --help | grep -A3 ^Example | grep -qE "(pmckit )?$command"
    done
    same "$(pmckit --help | grep -cE '^  [a-z]+  ')" 13
}
