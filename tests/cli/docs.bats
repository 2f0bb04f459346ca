#!/usr/bin/env bats
# The docs lead only to what exists.

load ../support/common

# The names by which a link reaches the headings of a page.
anchors() {
    sed -n 's/^#\+ //p' "$1" | tr '[:upper:] ' '[:lower:]-' | tr -cd '[:alnum:]_\n-'
}

@test "every relative link leads to a file, and to a heading if it names one" {
    local page link file links=0
    for page in "$ROOT"/*.md "$ROOT"/docs/*/*.md; do
        while read -r link; do
            file=$page
            [[ $link == '#'* ]] || file=$(dirname "$page")/${link%%#*}
            [[ -e $file ]] || fail "$page: $link"
            [[ $link != *'#'* ]] || anchors "$file" | grep -qxF -- "${link#*#}" || fail "$page: $link"
            links=$((links + 1))
        done < <(grep -oP '\]\(\K(?![a-z]+:)[^)]+' "$page")
    done
    at_least "$links" 20
}

@test "every page that the sources mention exists" {
    local page
    cd "$ROOT"
    run -0 grep -rhoIP '(?<![\w.-])docs/[\w/-]+\.md' agent arch drivers examples format host include mk scripts tests vpmu
    for page in "${lines[@]}"; do
        [[ -e $page ]] || fail "no $page"
    done
}

# first_column PAGE: the quoted names in the first column of its tables.
first_column() {
    grep '^|' "$1" | cut -d'|' -f2 | grep -oP "\`\K[^\`, ]+(?=\`)" | sort
}

@test "the architecture's map has each folder of the tree, and no other" {
    cd "$ROOT"
    # Each folder of tests/ is described as a whole.
    find agent arch docs drivers examples format host include linker mk packaging scripts tests/*/ vpmu \
        -type f -printf '%h/\n' | sed -E 's|^(tests/[^/]+/).*|\1|' | sort -u >"$BATS_TEST_TMPDIR/tree"
    first_column docs/internals/architecture.md | grep '/$' | diff -u - "$BATS_TEST_TMPDIR/tree"
}

@test "the emulated PMU's page has each switch, and no other" {
    sed -n '/^## Switches/,/^## The tests/p' "$ROOT/docs/internals/emulated-pmu.md" >section
    sed -n '/vpmu_switch_names.* = {/,/};/p' "$ROOT/vpmu/model/profiles.c" | grep -oP '"\K[a-z0-9-]+' | sort >switches
    at_least "$(wc -l <switches)" 20
    first_column section | diff -u - switches
}
