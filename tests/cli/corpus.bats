#!/usr/bin/env bats
# FreeBSD's own outputs. tests/corpus/README.md gives the rules; defects.bats has the differences.

load ../support/common

# The self cost of every address, summed over the columns of one event's counters.
self_costs() {
    awk '/^ob=/ { image = $0 } /^calls=/ { getline; next }
        /^0x/ { for (i = 3; i <= NF; i++) cost[image " " $1] += $i }
        END { for (place in cost) if (cost[place]) print place, cost[place] }' "$1" | sort
}

gmon_totals() {
    awk '$1 == "file" { file = $2 } $1 == "bucket" { total[file] += $3 }
        END { for (file in total) print file, total[file] }' | sort
}

decode_gmons() {
    local file
    (cd "$1" && for file in */*.gmon; do echo "file $file" && "$TOOLS/gmon_text" "$file"; done)
}

# No record holds cpuflags2. FreeBSD prints what an earlier record left in its buffer.
without_garbage() {
    sed 's/"cpuflags2": "0x[0-9a-f]*"//' "$1"
}

compare() {
    local rule=$1 expected=$2 actual=$3
    case $rule in
    callgrind) diff <(self_costs "$expected") <(self_costs "$actual") ;;
    gmon) diff <(gmon_totals <"$expected") <(decode_gmons "$BATS_TEST_TMPDIR/dir" | gmon_totals) ;;
    json) diff <(without_garbage "$expected") <(without_garbage "$actual") ;;
    exact | top) diff "$expected" "$actual" ;;
    *) diff <(sort "$expected") <(sort "$actual") ;;
    esac
}

check_case() {
    local expected rule status quirks command words checked=0 out=$BATS_TEST_TMPDIR/out
    cd "$CORPUS/$1" || return
    while IFS='|' read -r expected rule _ status quirks command; do
        read -r expected rule status quirks <<<"$expected $rule $status $quirks"
        [[ $rule == exact && $command == *' -F {out}'* ]] && rule=callgrind
        [[ $expected == *.json ]] && rule=json
        if [[ $quirks == D8 ]]; then
            command+=" -z 16"
        elif [[ $quirks != - && $rule != gmon && $quirks != D10 && $quirks != D7 ]]; then
            continue
        elif [[ $quirks == D7 && $rule != callgrind ]]; then
            continue
        fi
        rm -rf "$out" "$BATS_TEST_TMPDIR/dir" && mkdir "$BATS_TEST_TMPDIR/dir"
        command=${command/\{dir\}/$BATS_TEST_TMPDIR/dir}
        read -ra words <<<"${command/\{out\}/$out}"
        [[ ${words[0]} == pmc ]] && words=("${words[@]:1}")
        echo "${words[*]}"
        pmckit "${words[@]}" >"$out.standard" </dev/null
        same $? "$status"
        [[ -e $out ]] || mv "$out.standard" "$out"
        compare "$rule" "expected/$expected" "$out"
        checked=$((checked + 1))
    done < <(grep -v '^#' commands)
    at_least "$checked" 3
}

@test "corpus: flat" { check_case flat; }
@test "corpus: deep" { check_case deep; }
@test "corpus: framing" { check_case framing; }
@test "corpus: images" { check_case images; }
@test "corpus: multi-cpu" { check_case multi-cpu; }
@test "corpus: records-v9" { check_case records-v9; }
@test "corpus: records-v10" { check_case records-v10; }
@test "corpus: recursion" { check_case recursion; }
@test "corpus: threads" { check_case threads; }
@test "corpus: two-events" { check_case two-events; }
@test "corpus: unknown" { check_case unknown; }
