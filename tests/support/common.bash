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

TOOLS=$BUILD/tests/tools
CORPUS=$ROOT/tests/corpus

# at_least VALUE LEAST and at_most VALUE MOST
at_least() {
    awk -v value="$1" -v least="$2" 'BEGIN { exit !(value != "" && value + 0 >= least) }' || fail "'$1' is below $2"
}

at_most() {
    awk -v value="$1" -v most="$2" 'BEGIN { exit !(value != "" && value + 0 <= most) }' || fail "'$1' is above $2"
}

# same ACTUAL EXPECTED
same() {
    [[ $1 == "$2" ]] || fail "got '$1', and expected '$2'"
}

# boot ARGUMENTS: pmckit run under a time limit, leaving the log and its stacks in "folded".
boot() {
    pmckit run --timeout 240 "$@" >report.txt || return
    pmckit report --format folded -o folded
}

# quality KEY [LOG]
quality() {
    pmckit report --format json "${2:-pmckit.pmclog}" | jq ".quality.$1"
}

# endings [LOG]: how each of its runs ended.
endings() {
    pmckit report --format json "${1:-pmckit.pmclog}" | jq -r '[.logs[].ending.reason] | join(" ")'
}

# symbol_address FILE NAME
symbol_address() {
    echo $((16#$(nm "$1" | awk -v name="$2" '$3 == name { print $1 }')))
}

# cut_in_third_frame CAPTURE. Its size would not do, as its last frames may be there twice.
cut_in_third_frame() {
    head -c $(($(LC_ALL=C grep -abo $'\x1e' "$1" | sed -n '3s/:.*//p') + 20)) "$1"
}

# wait_until COMMAND...
wait_until() {
    local tries
    for ((tries = 0; tries < 1200; tries++)); do
        "$@" 2>/dev/null && return
        sleep 0.1
    done
    fail "never came true: $*"
}

# start_guest QEMU_ARGUMENTS...: a guest that pmckit did not start. teardown ends it.
start_guest() {
    timeout 240 qemu-system-x86_64 -accel tcg -M q35 -m 256 -nodefaults -display none -no-reboot \
        -global hpet.msi=on -serial file:console "$@" >qemu.txt 2>&1 3>&- &
    GUEST=$!
}

teardown() {
    [[ -z ${GUEST-} ]] || kill "$GUEST" 2>/dev/null || :
    [[ ! -S tmux.socket ]] || tmux -S tmux.socket kill-server 2>/dev/null || :
}
