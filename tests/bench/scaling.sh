#!/bin/bash
# A report on a usual number of symbols and images, and on ten and a hundred times as many.
# shellcheck source=../support/bench.bash
source "$(dirname "$0")/../support/bench.bash"
# shellcheck source=../support/logs.bash
source "$ROOT/tests/support/logs.bash"
TOOLS=$BUILD/tests/tools

# make_program FILE FUNCTIONS: each has 16 bytes, and the first is at 0x401000.
make_program() {
    awk -v count="$2" 'BEGIN { for (i = 0; i < count; i++)
        printf ".type f%d, @function\nf%d: .fill 15, 1, 0x90\nret\n.size f%d, 16\n", i, i, i }' >program.s
    gcc -g -static -nostdlib -Wl,-e,0x401000 -o "$1" program.s
}

# each COUNT LINES: with @ as the address of each function over 16, in a scattered order.
each() {
    shuf -i $((0x40100))-$((0x40100 + $1 - 1)) --random-source=<(seq 9999999) | log_each "$2"
}

for count in 5000 50000 500000; do
    make_program program "$count"
    { log_start cycles && log_map -1 0x401000 "$PWD/program" && each "$count" "$(log_sample 1 0x@4)"; } | make_log log
    measure "$count symbols in a file" "$PMCKIT" report log
    { log_start cycles && log_extension 5 37 "8:0 8:1 4:0x1000000 4:0 4:0x1000000 1:0 8=app" &&
        each "$count" "$(log_symbol 1 0x@0 f@)\n$(log_sample 1 0x@4)"; } | make_log log
    measure "$count symbols in the log" "$PMCKIT" report log
done

# The worst search: every file has the size of every image, and none has its code.
make_program program 256
for count in 100 1000 10000; do
    mkdir "files-$count"
    seq -f "files-$count/%g.debug" "$count" | xargs -n 500 sh -c 'tee "$@" <program >/dev/null' sh
    { log_start cycles && each "$count" "$(log_image 0x@000 image@)\n$(log_sample 1 0x@004)"; } | make_log log
    measure "$count images and as many files" "$PMCKIT" report log --symbols "files-$count"
done
