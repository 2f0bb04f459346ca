#include "tests/unit/agent/rig/races.h"

#include <stdint.h>

#include "tests/unit/agent/rig/stepper.h"

enum {
    MOST_CPUS = MOST_ACTORS - 1,
    WORDS = 1 << 14,
    MOST_FORBIDDEN = 4,
};

/* For each CPU, how far into that CPU's history something is known to reach. */
struct clock {
    uint32_t of[MOST_CPUS];
};

/* When each CPU last made each kind of access, by ACCESS_WRITE and ACCESS_ATOMIC. */
struct byte_history {
    struct clock last[4];
};

static struct word_history {
    uintptr_t word;
    uint32_t era;
    struct clock released[8];
    struct byte_history bytes[8];
} words[WORDS];

static struct range {
    uintptr_t start, end;
    const char *what;
} ignored, forbidden[MOST_FORBIDDEN];

static struct clock clocks[MOST_CPUS];
static uint32_t era, words_used;
static unsigned checked_cpus, forbidden_count;

void races_synchronize(void)
{
    era++;
    words_used = 0;
    for (unsigned cpu = 0; cpu < MOST_CPUS; cpu++) {
        clocks[cpu] = (struct clock){0};
        clocks[cpu].of[cpu] = 1;
    }
}

void races_begin(unsigned cpu_count)
{
    checked_cpus = cpu_count;
    races_synchronize();
}

void races_end(void)
{
    checked_cpus = forbidden_count = 0;
    ignored = (struct range){0};
}

void races_ignore(const void *start, size_t size)
{
    ignored = (struct range){(uintptr_t)start, (uintptr_t)start + size, NULL};
}

void races_forbid(const void *start, size_t size, const char *what)
{
    EXPECT(forbidden_count < MOST_FORBIDDEN);
    forbidden[forbidden_count++] = (struct range){(uintptr_t)start, (uintptr_t)start + size, what};
}

static struct word_history *history_of(uintptr_t word)
{
    size_t index = word * UINT64_C(0x9E3779B97F4A7C15) >> 32;

    while (words[index %= WORDS].era == era && words[index].word != word)
        index++;
    if (words[index].era != era) {
        EXPECT(++words_used < WORDS * 3 / 4);
        words[index] = (struct word_history){.word = word, .era = era};
    }
    return &words[index];
}

static void merge(struct clock *into, const struct clock *from)
{
    for (unsigned cpu = 0; cpu < MOST_CPUS; cpu++)
        into->of[cpu] = into->of[cpu] > from->of[cpu] ? into->of[cpu] : from->of[cpu];
}

static void check_byte(struct byte_history *byte, uintptr_t address, unsigned cpu, unsigned kind)
{
    for (unsigned earlier = 0; earlier < 4; earlier++) {
        if (!((earlier | kind) & ACCESS_WRITE) || (earlier & kind & ACCESS_ATOMIC))
            continue;
        for (unsigned other = 0; other < checked_cpus; other++) {
            if (byte->last[earlier].of[other] > clocks[cpu].of[other])
                stepper_fail("a race at %#lx: CPU %u %s what CPU %u %s", address, cpu,
                             kind & ACCESS_WRITE ? "writes" : "reads", other,
                             earlier & ACCESS_WRITE ? "wrote" : "read");
        }
    }
    byte->last[kind & (ACCESS_WRITE | ACCESS_ATOMIC)].of[cpu] = clocks[cpu].of[cpu];
}

void races_access(const volatile void *address, size_t size, unsigned kind)
{
    const uintptr_t start = (uintptr_t)address;

    if (!stepper_watches((const void *)start))
        return;
    stepper_step();

    const unsigned cpu = stepper_actor();

    if (cpu >= checked_cpus)
        return;
    for (const struct range *range = forbidden; range < forbidden + forbidden_count; range++) {
        if (start < range->end && range->start < start + size)
            stepper_fail("CPU %u touches %s", cpu, range->what);
    }
    if (start >= ignored.start && start < ignored.end)
        return;

    struct word_history *word = history_of(start / 8);
    struct clock *released = &word->released[start % 8];

    if (kind & ACCESS_ACQUIRE)
        merge(&clocks[cpu], released);
    for (uintptr_t at = start; at < start + size; at++) {
        word = at % 8 || at == start ? word : history_of(at / 8);
        check_byte(&word->bytes[at % 8], at, cpu, kind);
    }
    if (kind & ACCESS_RELEASE) {
        merge(released, &clocks[cpu]);
        clocks[cpu].of[cpu]++;
    }
}
