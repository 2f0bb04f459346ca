#!/bin/bash
# Run bats files and cmocka programs, JOBS at a time, and add up their TAP output.
# A file that crashes, hangs or runs no test counts as a failure.
set -u

readonly FILE_TIME_LIMIT=${FILE_TIME_LIMIT:-3000}

run_file() {
    local file=$1 output=$2 status=0 started=$SECONDS
    local command=("$file")
    [[ $file == *.bats ]] && command=(bats --tap --print-output-on-failure "$file")
    CMOCKA_MESSAGE_OUTPUT=TAP timeout --foreground "$FILE_TIME_LIMIT" "${command[@]}" \
        </dev/null >"$output" 2>&1 || status=$?
    if ! grep -q '^not ok [0-9]' "$output" && { ((status)) || ! grep -q '^ok [0-9]' "$output"; }; then
        echo "not ok 0 $file ran no test or ended with status $status" >>"$output"
    fi
    if grep -q '^not ok [0-9]' "$output"; then
        printf 'FAIL %s\n%s\n' "${file#"$BUILD"/}" "$(grep -av '^ok ' "$output")"
    else
        printf 'ok   %s (%d tests, %d s)\n' "${file#"$BUILD"/}" \
            "$(grep -c '^ok [0-9]' "$output")" $((SECONDS - started))
    fi
}

results=$(mktemp -d)
trap 'rm -rf "$results"' EXIT
index=0
for file; do
    ((index >= JOBS)) && wait -n
    run_file "$file" "$results/$index" &
    index=$((index + 1))
done
wait

count() {
    find "$results" -type f -exec cat {} + | grep -aciE "$1"
}
skipped=$(count '^(not )?ok [0-9].*# skip')
passed=$(($(count '^ok [0-9]') - $(count '^ok [0-9].*# skip')))
failed=$(count '^not ok [0-9]')
summary="$passed passed, $failed failed"
((skipped)) && summary+=", $skipped skipped"
echo "$summary"
((failed == 0 && passed > 0))
