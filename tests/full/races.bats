#!/usr/bin/env bats
# The agent's core, with one race or one wait put in on purpose: the interleaving tests must notice.

load ../support/common

# is_caught FILE SED_SCRIPT FAULT
is_caught() {
    sed -E "$2" "$ROOT/agent/$1" >changed.c
    ! cmp -s changed.c "$ROOT/agent/$1" || fail "the change no longer applies"
    "${CC:-cc}" -O1 -w -D_GNU_SOURCE -DPMCKIT_VERSION='""' -fsanitize=thread -I"$ROOT" -I"$ROOT/include" \
        -include "$ROOT/tests/unit/agent/rig/memory_calls.h" -c changed.c
    "${CC:-cc}" -o test "$BUILD/obj/host/tests/unit/agent/interleaving_test.o" changed.o "$BUILD/libstepped.a" -lcmocka
    run ! timeout 600 ./test
    grep -qE "$3" <<<"$output" || fail "no '$3' in: $output"
}

@test "an NMI that waits for the other CPUs" {
    is_caught core/service.c 's/while \(may_wait && /while (/' "an NMI on CPU . waits"
}

@test "an NMI that spins on a lock" {
    is_caught core/service.c 's/^    if \(try_lock\(agent\)\) \{/while (!try_lock(agent)); {/' "an NMI on CPU . spins"
}

@test "a call from an unattached CPU that reaches no CPU" {
    is_caught core/requests.c 's/if \(cpu != self && cpu->state/if (self \&\& cpu != self \&\& cpu->state/' \
        "expected (fake_running_source|!any_source_runs)"
}

@test "an exit that leaves other CPUs their NMI stacks" {
    is_caught core/agent.c 's/(agent->setup.port->return_nmis\(cpu, cpu == self\))/if (cpu == self) \1/' \
        "touches memory that the agent gave back"
}

@test "one error text for all CPUs" {
    is_caught baremetal/api.c 's/KEPT_ERRORS = 4/KEPT_ERRORS = 1/' "a race at"
}

@test "an NMI that reads the session's options" {
    is_caught core/sampler.c 's/RECORDS_PER_NMI \* cpu->event_count/RECORDS_PER_NMI * agent->session.options.event_count/' \
        "a race at"
}

@test "a CPU that edits the others' rules" {
    is_caught core/images.c 's/requests_post_to_all\(agent, range\)/each_cpu (cpu, agent) samples_forget(\&cpu->log, range)/' \
        "a race at"
}

@test "a removal that the CPUs are not told to forget" {
    is_caught core/requests.c 's/cpu->stale_end = stale.end/cpu->stale_end = 0/' "touches a module that is gone"
}

@test "a last answer that the lock's holder misses" {
    is_caught core/service.c 's/if \(!agent->answered \|\| /if (1 || /' "wait for each other for ever"
}

@test "an NMI that answers in the middle of a read" {
    is_caught core/cpu.c 's/^    cpu->claimed = true;$//' "a race at|expected"
}

@test "a request's NMI that is taken for someone else's" {
    is_caught core/sampler.c 's/now < cpu->forgive_tsc \|\| now < cpu->nudged_until \|\| //' "reaches the kernel"
}
