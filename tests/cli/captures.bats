#!/usr/bin/env bats
# Serial captures of every wire version open, whole.
#
# pmckit 0.1.0 saved serial-1.wire from a boot of shim and GRUB, and decoded it into
# serial.pmclog.gz. serial-2.wire is that log, sent through tests/tools/encode_log.

load ../support/common

FIXTURES=$ROOT/tests/fixtures

stacks_images_and_calls() {
    pmckit dump "$1" | grep -E '^(callchain|\.\.\.|image|calls) '
}

sample_times() {
    pmckit dump --json "$1" | jq -r 'select(.type == "callchain") | .tsc'
}

check_capture() {
    pmckit record "$FIXTURES/$1" -o decoded.pmclog
    same "$(quality recorded decoded.pmclog) $(quality lost_on_link decoded.pmclog)" "672 0"
    diff <(stacks_images_and_calls decoded.pmclog) <(stacks_images_and_calls "$FIXTURES/serial.pmclog.gz")
}

@test "a capture of wire version 1 gives what pmckit 0.1.0 made of it" {
    check_capture serial-1.wire
    diff <(sample_times decoded.pmclog) <(sample_times "$FIXTURES/serial.pmclog.gz")
}

@test "a capture of wire version 2" {
    check_capture serial-2.wire
}
