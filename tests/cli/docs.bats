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
