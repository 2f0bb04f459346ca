/* Gives each event a counter that can count it. It touches no register. */
#include "drivers/pmu/pmu.h"

enum {
    ZEN_FLOPS = 0x003,
    WRAPS_SELDOM_WIDTH = 48, /* a day or more, so the sampler's own reads come in time */
};

#define EVEN_COUNTERS UINT64_C(0x55555555)

struct wish {
    struct event_encoding encoding;
    bool merged;
    uint8_t number;
};

static uint64_t footprint(const struct wish *wish, unsigned number)
{
    return (wish->merged ? UINT64_C(3) : UINT64_C(1)) << number;
}

/* Fixed counters are tried first and then low ones. A wish that gets none sends the search back. */
static bool place(struct wish *wishes, uint32_t count, uint64_t free)
{
    uint64_t untried[MAX_EVENTS] = {wishes[0].encoding.counters};

    for (uint32_t index = 0; index < count;) {
        struct wish *wish = &wishes[index];
        const uint64_t choices = untried[index] & free, fixed = choices & ~COUNTERS_GENERAL;

        if (!choices) {
            if (!index--)
                return false;
            free |= footprint(&wishes[index], wishes[index].number);
            continue;
        }
        wish->number = (uint8_t)__builtin_ctzll(fixed ? fixed : choices);
        untried[index] &= ~(UINT64_C(1) << wish->number);
        if (footprint(wish, wish->number) & ~free)
            continue;
        free &= ~footprint(wish, wish->number);
        if (++index < count)
            untried[index] = wishes[index].encoding.counters;
    }
    return true;
}

static bool refuse_event(const struct pmu *pmu, const struct event_spec *spec,
                         enum event_error error, struct message *why)
{
    const char *separator = "; this CPU has ";

    message_add(why, "%s %s", spec->name, event_error_text(error));
    for (enum event_kind kind = 0; kind < EVENT_TIME; kind++) {
        if (event_available(kind, &pmu->cpu)) {
            message_add(why, "%s%s", separator, event_kind_names(kind));
            separator = ", ";
        }
    }
    return false;
}

static uint64_t running_select(const struct pmu_counter *counter, uint64_t select)
{
    if (!pmu_is_fixed(counter))
        return select | SELECT_ENABLE | (counter->interrupts ? SELECT_INT : 0);

    const uint64_t nibble = (select & SELECT_OS ? FIXED_OS : 0u) |
                            (select & SELECT_USR ? FIXED_USR : 0u) |
                            (counter->interrupts ? FIXED_INTERRUPT : 0u);

    return nibble << FIXED_BITS * (counter->number - COUNTER_FIRST_FIXED);
}

/* A busy CPU is taken to run a cycle and an instruction in each tick of its clock. */
static uint64_t steady_rate(const struct pmu *pmu, enum event_kind kind)
{
    const uint64_t tsc_hz = pmu->platform->tsc_hz;

    if (kind != EVENT_CYCLES && kind != EVENT_INSTRUCTIONS && kind != EVENT_REF_CYCLES)
        return 0;
    if (!(pmu->cpu.flags & CPU_PMU_IS_EMULATED))
        return tsc_hz;

    /* There an instruction takes 32 ticks, 1.5 cycles and 1.25 reference cycles. */
    return tsc_hz / 128 * (kind == EVENT_CYCLES ? 6 : kind == EVENT_REF_CYCLES ? 5 : 4);
}

static void adopt(struct pmu *pmu, uint32_t index, const struct wish *wish)
{
    struct pmu_counter *counter = &pmu->counters[index];
    struct source_counter *request = &pmu->requests[index];

    pmu_locate(pmu, wish->number, counter);
    counter->merged = wish->merged;
    counter->interrupts = request->sampled || (pmu->cpu.health == PMU_WORKING &&
                                               !(counter->mask >> (WRAPS_SELDOM_WIDTH - 1)));
    counter->select = running_select(counter, wish->encoding.select);
    pmu_limit_period(pmu, wish->encoding.select, counter, request);
    counter->is_unusual = counter->merged || counter->period_round;
    request->per_second = steady_rate(pmu, request->spec->kind);
    if (!request->sampled)
        request->next_period = PMU_MAX_PERIOD;
    pmu->ours |= footprint(wish, wish->number);
    pmu->interrupting |= (uint64_t)counter->interrupts << wish->number;
}

bool pmu_configure(void *state, struct source_counter *requests, uint32_t count,
                   struct message *why)
{
    struct pmu *pmu = state;
    const uint64_t free = pmu->cpu.counters & ~pmu->cpu.taken;
    struct wish wishes[MAX_EVENTS] = {0};

    for (uint32_t i = 0; i < count; i++) {
        struct event_encoding *encoding = &wishes[i].encoding;
        const enum event_error error = event_encode(requests[i].spec, &pmu->cpu, encoding);

        if (error)
            return refuse_event(pmu, requests[i].spec, error, why);
        wishes[i].merged = cpu_design(&pmu->cpu) == DESIGN_ZEN &&
                           (encoding->select & (SELECT_EVENT | SELECT_EVENT_HIGH)) == ZEN_FLOPS;
        if (wishes[i].merged)
            encoding->counters &= EVEN_COUNTERS;
        if (!place(wishes, i + 1, free))
            return message_add(why,
                               "%s does not fit: the free counters hold only the first %u of "
                               "these %u events",
                               requests[i].spec->name, i, count);
    }
    pmu->requests = requests;
    pmu->count = count;
    pmu->ours = pmu->interrupting = 0;
    for (uint32_t i = 0; i < count; i++)
        adopt(pmu, i, &wishes[i]);
    pmu->alone = count == 1 && pmu->interrupting;
    return true;
}
