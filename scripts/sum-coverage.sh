#!/bin/bash
# usage: sum-coverage.sh OBJECT_FOLDER MISSED
# Print the line coverage of each folder, and list the lines that never ran in the file MISSED.
# A line counts once, however many objects hold it. The tests' own lines do not count.
set -euo pipefail

objects=$1
missed=$2

# One line for each line of code in each object: FILE LINE RUNS.
line_counts() {
    local notes
    while read -r notes; do
        # The objects of a deleted source stay behind.
        if [[ -e ${notes#"$objects"/*/}.c ]]; then
            gcov --json-format --stdout "$notes.gcno" 2> >(grep -vE 'assuming not executed|no functions found' >&2)
        fi
    done < <(find "$objects" -name '*.gcno' | sed 's/\.gcno$//') |
        jq -r '.files[] | (.file | ltrimstr("./")) as $file | select($file | test("^(/|tests/)") | not) |
            .lines[] | "\($file) \(.line_number) \(.count)"'
}

line_counts | sort -k1,1 -k2,2n -k3,3nr | awk -v missed="$missed" '
    function row(name, reached_lines, all_lines) {
        printf "%-24s %7d %7d %6.1f%%\n", name, all_lines, reached_lines, 100 * reached_lines / all_lines
    }
    BEGIN { printf "" >missed }
    !seen[$1, $2]++ {
        folder = $1
        sub(/[^\/]*$/, "", folder)
        if (!lines[folder]++)
            folders[++count] = folder
        total++
        if ($3 == 0) {
            print $1 ":" $2 >missed
        } else {
            reached[folder]++
            total_reached++
        }
    }
    END {
        if (!total) {
            print "no object was built for coverage" >"/dev/stderr"
            exit 1
        }
        printf "%-24s %7s %7s %7s\n", "Folder", "Lines", "Reached", "Share"
        for (i = 1; i <= count; i++)
            row(folders[i], reached[folders[i]], lines[folders[i]])
        row("all", total_reached, total)
        print "The lines that never ran are in " missed
    }'
