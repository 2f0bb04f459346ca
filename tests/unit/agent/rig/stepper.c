#include "tests/unit/agent/rig/stepper.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

enum {
    STACK_BYTES = 256 * 1024,
    MOST_STEPS_IN_NMI = 1000000,
    MOST_WAITS = 1000000,
};

static struct actor {
    ucontext_t context;
    bool has_nmi, is_in_nmi, is_frozen;
    uint32_t steps_in_nmi;
} actors[MOST_ACTORS];

static _Alignas(16) char stacks[MOST_ACTORS][STACK_BYTES];
static const struct stepper_plan *plan; /* NULL outside a run */
static ucontext_t outside;
static unsigned current;
static uint32_t waits;
static char fault[512];

static _Noreturn void end_run(void)
{
    plan = NULL;
    current = 0;
    setcontext(&outside);
    abort();
}

static void run_actor(void)
{
    plan->script(current);
    if (current == 0)
        end_run();
    for (;;)
        stepper_wait();
}

const char *stepper_run(const struct stepper_plan *new_plan)
{
    for (unsigned i = 0; i < new_plan->actor_count; i++) {
        struct actor *actor = &actors[i];

        actor->has_nmi = actor->is_in_nmi = actor->is_frozen = false;
        getcontext(&actor->context);
        actor->context.uc_stack = (stack_t){.ss_sp = stacks[i], .ss_size = STACK_BYTES};
        makecontext(&actor->context, run_actor, 0);
    }
    *fault = '\0';
    waits = 0;
    plan = new_plan;
    swapcontext(&outside, &actors[0].context);
    return *fault ? fault : NULL;
}

void stepper_fail(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(fault, sizeof fault, format, arguments);
    va_end(arguments);
    if (plan)
        end_run();
    fprintf(stderr, "%s\n", fault);
    abort();
}

unsigned stepper_actor(void)
{
    return current;
}

bool stepper_is_in_nmi(unsigned actor)
{
    return actors[actor].is_in_nmi;
}

bool stepper_has_nmi(unsigned actor)
{
    return !actors[actor].is_frozen && (actors[actor].is_in_nmi || actors[actor].has_nmi);
}

bool stepper_watches(const void *address)
{
    return plan && (uintptr_t)address - (uintptr_t)stacks >= sizeof stacks;
}

static void take_nmis(void)
{
    struct actor *actor = &actors[current];

    while (actor->has_nmi && !actor->is_in_nmi) {
        actor->has_nmi = false;
        actor->is_in_nmi = true;
        actor->steps_in_nmi = 0;
        plan->handle_nmi(current);
        actor->is_in_nmi = false;
    }
}

void stepper_step(void)
{
    if (!plan)
        return;
    if (actors[current].is_in_nmi && ++actors[current].steps_in_nmi > MOST_STEPS_IN_NMI)
        stepper_fail("an NMI on CPU %u spins", current);
    plan->before_step(current);
    take_nmis();
}

void stepper_raise_nmi(unsigned actor)
{
    actors[actor].has_nmi = true;
}

void stepper_switch_to(unsigned actor)
{
    const unsigned from = current;

    current = actor;
    if (actor != from)
        swapcontext(&actors[from].context, &actors[actor].context);
}

void stepper_pass(void)
{
    unsigned next = current;

    do
        next = (next + 1) % plan->actor_count;
    while (actors[next].is_frozen);
    stepper_switch_to(next);
}

void stepper_wait(void)
{
    if (!plan)
        return;
    if (actors[current].is_in_nmi)
        stepper_fail("an NMI on CPU %u waits", current);
    if (++waits > MOST_WAITS)
        stepper_fail("the actors wait for each other for ever");
    take_nmis();
    stepper_pass();
    take_nmis();
}

void stepper_freeze(unsigned actor, bool frozen)
{
    actors[actor].is_frozen = frozen;
}
