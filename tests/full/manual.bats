#!/usr/bin/env bats
# The host commands in the manual's code blocks, run as they stand.

load ../support/common

# run_page PAGE COUNT. A saved capture stands in for a board's serial port.
run_page() {
    mkdir bin base new Build
    ln -s "$PMCKIT" bin/pmckit && ln -s "$PMCKIT" bin/pmcstat && ln -s "$BUILD" build
    for folder in . base new; do
        cp "$BUILD"/examples/primes.so "$folder/app.so" && cp "$BUILD"/examples/primes.efi "$folder/app.efi"
    done
    ln -s "$BUILD/workloads/shim.img" boot.img
    ln -s "$CORPUS/deep" sysroot && ln -s sysroot/log.pmclog freebsd.pmclog
    pmckit run --timeout 240 --link serial --save-wire capture -o base.pmclog app.efi >/dev/null
    awk '/^```/ { inside = !inside } inside && /^(build\/)?(pmckit|pmcstat) /' "$ROOT/$1" |
        sed 's|/dev/ttyUSB0|capture|' >commands
    same "$(wc -l <commands)" "$2"
    while read -r command; do
        PATH=$PWD/bin:$PATH timeout 240 sh -c "$command" </dev/null >/dev/null || fail "failed: $command"
    done <commands
}

@test "the README" {
    run_page README.md 6
    [[ -s app.html ]]
}

@test "the CI guide" {
    run_page docs/manual/ci.md 3
}

@test "the board guide" {
    run_page docs/manual/boards.md 1
    at_least "$(quality recorded boot.pmclog)" 100
}

@test "the page for pmcstat's users" {
    run_page docs/manual/pmcstat.md 2
    contains "$(cat out)" has_divisor
}
