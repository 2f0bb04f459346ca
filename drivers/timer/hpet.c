/* One-shot NMIs from an HPET comparator for each CPU, sent as messages so that no pin is needed. */
#include "drivers/timer/timer.h"

enum {
    CAPABILITIES = 0x00,
    TICK_FEMTOSECONDS = 0x04,
    CONFIGURATION = 0x10,
    COUNTER = 0xF0,
    FIRST_TIMER = 0x100,
    TIMER_SIZE = 0x20,

    TIMER_CONFIGURATION = 0x00,
    TIMER_COMPARATOR = 0x08,
    TIMER_MESSAGE_DATA = 0x10,
    TIMER_MESSAGE_ADDRESS = 0x14,
    TIMER_WORDS = 6,

    COUNTER_ENABLE = 0x1,
    TIMER_ENABLE = 0x4,
    TIMER_32_BITS = 0x100,
    TIMER_SENDS_MESSAGES = 0x4000,
    TIMER_CAN_SEND_MESSAGES = 0x8000,

    LONGEST_TICK = 100000000, /* femtoseconds, by the specification */
    SHORTEST_TICK = 100000,
    FEMTOSECONDS_SHIFT = 24,
    WRAP_TICKS = 100000,
    SAFE_TICKS = 128, /* some chipsets take a while to act on a write to a comparator */
};

#define MESSAGE_ADDRESS 0xFEE00000u

struct found_counter {
    uint32_t configuration, value[2];
};

struct hpet {
    const struct source_platform *platform;
    struct source_counter *request;
    uintptr_t registers, timer;
    uint64_t ticks_per_ns; /* shifted left by FEMTOSECONDS_SHIFT */
    uint32_t tick;
    bool running, expired;
    bool may_repeat; /* a deadline was missed while arming, and may or may not have fired */
    uint32_t armed_at, deadline;
    uint64_t elapsed; /* ticks up to `armed_at` */
    uint32_t found[TIMER_WORDS];
    struct found_counter found_counter;
};

/* The comparators that CPUs have taken. They probe one at a time. */
static uint32_t claimed_timers;

static void start_counter(uintptr_t registers, struct found_counter *found)
{
    found->configuration = hw_read32(registers + CONFIGURATION);
    found->value[0] = hw_read32(registers + COUNTER);
    found->value[1] = hw_read32(registers + COUNTER + 4);
    hw_write32(registers + CONFIGURATION, found->configuration | COUNTER_ENABLE);
}

/* Of all the CPUs, only the one that found the main counter stopped puts it back. */
static void restore_counter(uintptr_t registers, const struct found_counter *found)
{
    if (found->configuration & COUNTER_ENABLE)
        return;
    hw_write32(registers + CONFIGURATION, found->configuration);
    hw_write32(registers + COUNTER, found->value[0]);
    hw_write32(registers + COUNTER + 4, found->value[1]);
}

static uint32_t read_tick(uintptr_t registers)
{
    const uint32_t tick = hw_read32(registers + TICK_FEMTOSECONDS);

    return tick >= SHORTEST_TICK && tick <= LONGEST_TICK ? tick : 0;
}

COLD uint64_t hpet_measure_tsc(uintptr_t registers)
{
    const uint64_t tick = read_tick(registers);
    uint64_t nanoseconds = 0, cycles = 0;
    struct found_counter found;

    if (!tick)
        return 0;
    start_counter(registers, &found);

    const uint32_t first = hw_read32(registers + COUNTER);
    const uint64_t start = hw_rdtsc();

    for (unsigned round = 0; round < 2000 && nanoseconds < NANOSECONDS / 500; round++) {
        hw_spin(20000);
        nanoseconds = (hw_read32(registers + COUNTER) - first) * tick / 1000000;
        cycles = hw_rdtsc() - start;
    }
    restore_counter(registers, &found);
    return nanoseconds ? cycles * 1000000 / nanoseconds * 1000 : 0;
}

static COLD enum source_ability probe(void *state, const struct source_platform *platform,
                                      struct message *why)
{
    struct hpet *hpet = state;

    hpet->platform = platform;
    hpet->registers = platform->hpet_address + platform->mmio_offset;
    hpet->tick = platform->hpet_address ? read_tick(hpet->registers) : 0;
    if (!hpet->tick) {
        message_add(why, "there is no HPET");
        return SOURCE_ABSENT;
    }
    hpet->ticks_per_ns = (UINT64_C(1000000) << FEMTOSECONDS_SHIFT) / hpet->tick;
    if (!platform->cpu)
        claimed_timers = 0;

    /* Systems take the first comparators, so start from the last. */
    for (uint32_t index = (hw_read32(hpet->registers + CAPABILITIES) >> 8 & 31) + 1; index--;) {
        hpet->timer = hpet->registers + FIRST_TIMER + index * TIMER_SIZE;
        if ((hw_read32(hpet->timer) & (TIMER_CAN_SEND_MESSAGES | TIMER_ENABLE)) ==
                TIMER_CAN_SEND_MESSAGES &&
            platform->apic.id <= UINT8_MAX && !(claimed_timers >> index & 1)) {
            claimed_timers |= 1u << index;
            return SOURCE_SAMPLES;
        }
    }
    message_add(why, "the HPET has no free comparator that can send an NMI to this CPU");
    return SOURCE_ABSENT;
}

static void name(const void *state, struct message *text)
{
    (void)state;
    message_add(text, "HPET");
}

static bool configure(void *state, struct source_counter *counters, uint32_t count,
                      struct message *why)
{
    struct hpet *hpet = state;

    hpet->request = counters;
    hpet->elapsed = 0;
    return timer_configure(counters, count, 4 * NANOSECONDS, why);
}

static COLD void share(void *state, bool in_use)
{
    struct hpet *hpet = state;

    if (in_use)
        start_counter(hpet->registers, &hpet->found_counter);
    else
        restore_counter(hpet->registers, &hpet->found_counter);
}

/* A real HPET does not fire for a deadline that has passed, so check after setting it. */
static void arm(struct hpet *hpet)
{
    uint32_t ticks =
        (uint32_t)(hpet->request->next_period * hpet->ticks_per_ns >> FEMTOSECONDS_SHIFT) + 1;

    if (ticks < SAFE_TICKS * 3 / 2)
        ticks = SAFE_TICKS * 3 / 2;
    for (;; ticks *= 2) {
        hpet->armed_at = hw_read32(hpet->registers + COUNTER);
        hpet->deadline = hpet->armed_at + ticks;
        hw_write32(hpet->timer + TIMER_COMPARATOR, hpet->deadline);
        if (hw_read32(hpet->registers + COUNTER) - hpet->armed_at < ticks - SAFE_TICKS ||
            ticks > INT32_MAX / 2)
            return;
        hpet->may_repeat = true;
    }
}

static COLD void start(void *state)
{
    struct hpet *hpet = state;
    const uintptr_t timer = hpet->timer;

    for (unsigned i = 0; i < TIMER_WORDS; i++)
        hpet->found[i] = hw_read32(timer + 4 * i);
    hw_write32(timer + TIMER_MESSAGE_DATA, APIC_DELIVER_NMI);
    hw_write32(timer + TIMER_MESSAGE_ADDRESS, MESSAGE_ADDRESS | hpet->platform->apic.id << 12);
    hw_write32(timer + TIMER_CONFIGURATION, TIMER_32_BITS | TIMER_SENDS_MESSAGES);
    hpet->armed_at = hw_read32(hpet->registers + COUNTER);
    hpet->deadline = hpet->armed_at + INT32_MAX / 2;
    hw_write32(timer + TIMER_COMPARATOR, hpet->deadline);
    hpet->expired = hpet->may_repeat = false;
    __atomic_store_n(&hpet->running, true, __ATOMIC_SEQ_CST);
    hw_write32(timer + TIMER_CONFIGURATION, TIMER_32_BITS | TIMER_SENDS_MESSAGES | TIMER_ENABLE);
    arm(hpet);
}

static uint32_t interrupt(void *state)
{
    struct hpet *hpet = state;

    if (!hpet->running)
        return 0;

    const uint32_t now = hw_read32(hpet->registers + COUNTER);

    if ((int32_t)(now - hpet->deadline) >= -1) {
        hpet->elapsed += now - hpet->armed_at;
        hpet->expired = true;
        return hpet->request->sampled ? 1 : SOURCE_CLAIMED;
    }

    /* In 32-bit mode a comparator also fires when the counter wraps. */
    const bool ours = hpet->may_repeat || (now < hpet->armed_at && now < WRAP_TICKS);

    hpet->may_repeat = false;
    return ours ? SOURCE_CLAIMED : 0;
}

static void resume(void *state)
{
    struct hpet *hpet = state;

    if (hpet->running && hpet->expired) {
        hpet->expired = false;
        arm(hpet);
    }
}

static uint64_t ticks_so_far(const volatile struct hpet *hpet)
{
    uint64_t elapsed;
    uint32_t part;

    do {
        elapsed = hpet->elapsed;
        part = hpet->running && !hpet->expired
                   ? hw_read32(hpet->registers + COUNTER) - hpet->armed_at
                   : 0;
    } while (elapsed != hpet->elapsed);
    return elapsed + part;
}

static uint64_t read(void *state, uint32_t index)
{
    const struct hpet *hpet = state;
    const uint64_t ticks = ticks_so_far(hpet);

    (void)index;
    return ticks / 1000000 * hpet->tick + ticks % 1000000 * hpet->tick / 1000000;
}

static COLD bool stop(void *state)
{
    struct hpet *hpet = state;

    if (!__atomic_exchange_n(&hpet->running, false, __ATOMIC_SEQ_CST))
        return false;
    hw_write32(hpet->timer + TIMER_CONFIGURATION, 0);
    if (!hpet->expired)
        hpet->elapsed += hw_read32(hpet->registers + COUNTER) - hpet->armed_at;
    for (unsigned i = TIMER_WORDS; i--;)
        hw_write32(hpet->timer + 4 * i, hpet->found[i]);
    return false;
}

const struct source_ops hpet_source = {
    .kind = SOURCE_TIMER,
    .probe = probe,
    .name = name,
    .configure = configure,
    .share = share,
    .start = start,
    .interrupt = interrupt,
    .resume = resume,
    .read = read,
    .stop = stop,
};
