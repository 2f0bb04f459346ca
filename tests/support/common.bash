# Loaded by every bats file. Each test runs in an empty folder of its own.
# shellcheck disable=SC2034 # the variables are for the tests

bats_require_minimum_version 1.5.0

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
BUILD=${BUILD:-$ROOT/build}
DOWNLOADS=${DOWNLOADS:-$BUILD/downloads}
GUESTS=$BUILD/tests/guests
LIB=$BUILD/lib/pmckit
PMCKIT=${PMCKIT:-$BUILD/pmckit-checked}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

pmckit() {
    "$PMCKIT" "$@"
}

fail() {
    echo "$*" >&2
    return 1
}

# contains TEXT PART
contains() {
    [[ $1 == *"$2"* ]] || fail "no '$2' in: $1"
}

# lacks TEXT PART
lacks() {
    [[ $1 != *"$2"* ]] || fail "unexpected '$2' in: $1"
}

# near VALUE EXPECTED TOLERANCE
near() {
    awk -v value="$1" -v expected="$2" -v tolerance="$3" \
        'BEGIN { exit !(value != "" && (value - expected) ^ 2 <= tolerance ^ 2) }' ||
        fail "'$1' is not within $3 of $2"
}

# share FOLDED_FILE PATTERN: the percentage of samples whose stack matches the regular expression.
share() {
    PATTERN=$2 awk '{ count = $NF; sub(/ [0-9]+$/, ""); total += count }
        $0 ~ ENVIRON["PATTERN"] { matched += count }
        END { if (total) printf "%.3f\n", 100 * matched / total }' "$1"
}
