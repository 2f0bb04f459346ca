#!/bin/bash
# usage: check-layers.sh TABLE OBJECT... [-- OBJECT...]...
# Check the sources below the current folder against TABLE, which explains the rules. Each list of
# objects is linked together, and the object of a/b.c is named .../obj/FLAVOUR/a/b.o.
set -euo pipefail

table=$1
shift
mapfile -t folders < <(awk '$1 == "layer" { sub(/\/.*/, "", $2); print $2 }' "$table" | sort -u)

# One line for each fact about the code, in the order that check-layers.awk needs.
facts() {
    local objects=() word
    find "${folders[@]}" -name '*.[chS]' -o -name '*.inc' | sort | sed 's/^/file /'
    grep -rHoP '^\s*#\s*include\s*["<]\K[^">]+' "${folders[@]}" | sort | sed 's/^/include /; s/:/ /'
    for word in "$@" --; do
        if [[ $word == -- ]]; then
            echo program
            nm --print-file-name --format=sysv "${objects[@]}" |
                sed -nE 's/ //g; s/^(.*\/)?obj\/[^/]+\/(.*)\.o:([^|]+)\|[^|]*\|(.)\|.*\|(.*)/symbol \2 \3 \4 \5/p'
            objects=()
        else
            objects+=("$word")
        fi
    done
}

facts "$@" | awk -f "$(dirname "$0")/check-layers.awk" "$table" - | sort -u >&2
