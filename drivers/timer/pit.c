/* One-shot NMIs from the PIT, through the IOAPIC. There is one channel, so it serves one CPU. */
#include "drivers/timer/timer.h"

enum {
    CHANNEL_0 = 0x40,
    CHANNEL_2 = 0x42,
    COMMAND = 0x43,
    SYSTEM_CONTROL = 0x61,
    PIC_MASK = 0x21,

    SELECT_2 = 0x80,
    ONE_SHOT = 0x30, /* mode 0, low byte and then high */
    READ_STATUS_0 = 0xE2,
    STATUS_OUTPUT = 0x80,
    STATUS_NOT_LOADED = 0x40,
    STATUS_MODE = 0x3F,
    GATE_2 = 0x1,
    SPEAKER = 0x2,
    CONTROL_WRITABLE = 0xF,

    PIT_HZ = 1193182,
    MEASURED_TICKS = PIT_HZ / 100,

    IOAPIC_DATA = 0x10,
    IOAPIC_TIMER_ENTRY = 0x10 + 2 * 2, /* IRQ 0 arrives on pin 2 */
};

#define IOAPIC_ADDRESS 0xFEC00000u

struct pit {
    const struct source_platform *platform;
    struct source_counter *request;
    bool running, expired;
    uint64_t armed_tsc, elapsed_tsc;
    uint32_t found_entry[2];
    uint8_t found_mode;
};

static uint16_t read_channel_2(void)
{
    hw_out8(COMMAND, SELECT_2);

    const uint8_t low = hw_in8(CHANNEL_2);

    return (uint16_t)(hw_in8(CHANNEL_2) << 8 | low);
}

uint64_t pit_measure_tsc(void)
{
    const uint8_t control = hw_in8(SYSTEM_CONTROL) & CONTROL_WRITABLE;
    uint64_t ticks = 0, cycles = 0;

    hw_out8(SYSTEM_CONTROL, (uint8_t)((control & ~SPEAKER) | GATE_2));
    hw_out8(COMMAND, SELECT_2 | ONE_SHOT);
    hw_out8(CHANNEL_2, 0xFF);
    hw_out8(CHANNEL_2, 0xFF);
    hw_spin(20000);

    const uint16_t first = read_channel_2();
    const uint64_t start = hw_rdtsc();

    for (unsigned round = 0; round < 5000 && ticks < MEASURED_TICKS; round++) {
        hw_spin(20000);
        ticks = (uint16_t)(first - read_channel_2());
        cycles = hw_rdtsc() - start;
    }
    hw_out8(SYSTEM_CONTROL, control);
    return ticks >= MEASURED_TICKS ? cycles * PIT_HZ / ticks : 0;
}

/* The code that was interrupted may have selected a register of its own. */
static uint32_t access_entry(const struct pit *pit, unsigned half, const uint32_t *value)
{
    const uintptr_t ioapic = IOAPIC_ADDRESS + pit->platform->mmio_offset;
    const uint32_t selected = hw_read32(ioapic);

    hw_write32(ioapic, IOAPIC_TIMER_ENTRY + half);

    const uint32_t found = hw_read32(ioapic + IOAPIC_DATA);

    if (value)
        hw_write32(ioapic + IOAPIC_DATA, *value);
    hw_write32(ioapic, selected);
    return found;
}

static uint8_t read_status(void)
{
    hw_out8(COMMAND, READ_STATUS_0);
    return hw_in8(CHANNEL_0);
}

static const char *obstacle(const struct pit *pit)
{
    const struct source_platform *platform = pit->platform;
    const uint32_t entry = access_entry(pit, 0, NULL);

    if (platform->cpu || platform->apic.id > UINT8_MAX)
        return "the PIT samples only the first CPU";
    if (entry == UINT32_MAX || read_status() == UINT8_MAX)
        return "there is no PIT or no IOAPIC";
    if (!(entry & APIC_LVT_MASKED) ||
        (!(hw_in8(PIC_MASK) & 1) &&
         !(apic_read(&platform->apic, APIC_LVT_LINT0) & APIC_LVT_MASKED)))
        return "the system uses the PIT's interrupt";
    return NULL;
}

static enum source_ability probe(void *state, const struct source_platform *platform,
                                 struct message *why)
{
    struct pit *pit = state;

    pit->platform = platform;

    const char *reason = obstacle(pit);

    if (reason)
        message_add(why, "%s", reason);
    return reason ? SOURCE_ABSENT : SOURCE_SAMPLES;
}

static void name(const void *state, struct message *text)
{
    (void)state;
    message_add(text, "PIT");
}

static bool configure(void *state, struct source_counter *counters, uint32_t count,
                      struct message *why)
{
    struct pit *pit = state;

    pit->request = counters;
    pit->elapsed_tsc = 0;
    return timer_configure(counters, count, UINT16_MAX * NANOSECONDS / PIT_HZ, why);
}

static void load(uint8_t mode, uint16_t ticks)
{
    hw_out8(COMMAND, mode);
    hw_out8(CHANNEL_0, (uint8_t)ticks);
    hw_out8(CHANNEL_0, (uint8_t)(ticks >> 8));
}

static void arm(struct pit *pit)
{
    pit->armed_tsc = hw_rdtsc();
    load(ONE_SHOT,
         (uint16_t)((pit->request->next_period * PIT_HZ + NANOSECONDS / 2) / NANOSECONDS));
}

static void start(void *state)
{
    struct pit *pit = state;

    pit->found_mode = read_status() & STATUS_MODE;
    load(ONE_SHOT, UINT16_MAX);
    pit->found_entry[1] = access_entry(pit, 1, &(uint32_t){pit->platform->apic.id << 24});
    pit->expired = false;
    __atomic_store_n(&pit->running, true, __ATOMIC_SEQ_CST);
    pit->found_entry[0] = access_entry(pit, 0, &(uint32_t){APIC_DELIVER_NMI});
    arm(pit);
}

static uint32_t interrupt(void *state)
{
    struct pit *pit = state;

    if (!pit->running || (read_status() & (STATUS_OUTPUT | STATUS_NOT_LOADED)) != STATUS_OUTPUT)
        return 0;
    pit->elapsed_tsc += hw_rdtsc() - pit->armed_tsc;
    pit->expired = true;
    return pit->request->sampled ? 1 : SOURCE_CLAIMED;
}

static void resume(void *state)
{
    struct pit *pit = state;

    if (pit->running && pit->expired) {
        pit->expired = false;
        arm(pit);
    }
}

static uint64_t read(void *state, uint32_t index)
{
    const volatile struct pit *pit = state;
    const uint64_t hz = pit->platform->tsc_hz;
    uint64_t elapsed, cycles;

    (void)index;
    do {
        elapsed = pit->elapsed_tsc;
        cycles = elapsed + (pit->running && !pit->expired ? hw_rdtsc() - pit->armed_tsc : 0);
    } while (elapsed != pit->elapsed_tsc);
    return cycles / hz * NANOSECONDS + cycles % hz * NANOSECONDS / hz;
}

/* The PIT cannot tell its reload value, so that becomes the one it has after reset. */
static bool stop(void *state)
{
    struct pit *pit = state;

    if (!__atomic_exchange_n(&pit->running, false, __ATOMIC_SEQ_CST))
        return false;
    if (!pit->expired)
        pit->elapsed_tsc += hw_rdtsc() - pit->armed_tsc;
    access_entry(pit, 0, &pit->found_entry[0]);
    access_entry(pit, 1, &pit->found_entry[1]);
    load(pit->found_mode | ONE_SHOT, 0);
    return false;
}

const struct source_ops pit_source = {
    .kind = SOURCE_TIMER,
    .probe = probe,
    .name = name,
    .configure = configure,
    .start = start,
    .interrupt = interrupt,
    .resume = resume,
    .read = read,
    .stop = stop,
};
