#!/usr/bin/env bats
# The driver, broken on purpose: its tests must notice each change.

load ../support/common

setup_file() {
    for source in "$ROOT"/drivers/pmu/*.c "$ROOT/arch/x86_64/apic.c" "$ROOT/tests/unit/pmu/driver_test.c"; do
        compile "$source" "$BATS_FILE_TMPDIR/$(basename "$source" .c).o"
    done
}

compile() {
    gcc -O1 -D_GNU_SOURCE -I"$ROOT/tests/unit/pmu/fake" -I"$ROOT" -c "$1" -o "$2"
}

# test_changed FILE SED_SCRIPT: the status of the driver's tests with that one change.
test_changed() {
    cp "$BATS_FILE_TMPDIR"/*.o .
    sed -E "$2" "$ROOT/drivers/pmu/$1.c" >changed.c
    compile changed.c "$1.o"
    gcc -fsanitize=address,undefined -o test ./*.o "$BUILD/libchecked.a" -lcmocka
    run timeout 120 ./test
}

is_caught() {
    test_changed "$@"
    ! cmp -s changed.c "$ROOT/drivers/pmu/$1.c" || fail "the change no longer applies"
    contains "$output" "not ok"
}

@test "the driver as it is passes" {
    test_changed counting ''
    same "$status" 0
}

@test "no LVTPC unmask after a sample" {
    is_caught counting 's/!UNLIKELY\(pmu->unmask == UNMASK_NEVER\)/0/'
}

@test "an acknowledge of all ones" {
    is_caught counting 's/(acknowledge_msr), suspects/\1, ~0ull/'
}

@test "no acknowledge" {
    is_caught counting 's/(acknowledge_msr), pmu->interrupting/\1, 0/'
}

@test "a reload wider than the counter" {
    is_caught counting 's/loaded & counter->mask/loaded/'
}

@test "no global enable" {
    is_caught counting 's/pmu->others \| pmu->ours/pmu->others/'
}

@test "the firmware's counters switched off" {
    is_caught counting 's/pmu->found_control & ~pmu->ours/0/'
}

@test "the firmware's fixed counter overwritten" {
    is_caught counting 's/hw_rdmsr\(counter->select_msr\) & ~nibble/0 * nibble/'
}

@test "a disabled APIC left disabled" {
    is_caught counting 's/pmu->found_spurious \| APIC_SOFTWARE_ENABLE/pmu->found_spurious/'
}

@test "LVTPC not put back" {
    is_caught counting 's/APIC_LVT_PERFORMANCE, pmu->found_lvt/APIC_LVT_PERFORMANCE, APIC_DELIVER_NMI/'
}

@test "counts that do not wrap at the counter's width" {
    is_caught counting 's/(\(total - counter->base\)\)) & counter->mask/\1/'
}

@test "Broadwell's period not rounded" {
    is_caught errata 's/\? 63 : 0/? 0 : 0/'
}
