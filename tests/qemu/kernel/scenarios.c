/* A kernel that tries the API. Its argument names a scenario, which prints "NAME VALUE" lines. */
#include <pmckit.h>

#include "machine.h"

#pragma GCC visibility push(hidden)
extern volatile uint64_t foreign_nmis;
extern uint64_t gdt[];
void count_nmi(void), forward_nmi(void), leave_user_mode(void);
void run_in_user_mode(void (*code)(void), void *stack);
void spin_with(uint64_t rsp, uint64_t rbp);
bool keeps_state(uint64_t turns);

#define APIC(offset) (*(volatile uint32_t *)(uintptr_t)(0xFEE00000u + (offset)))
#define NOINLINE     __attribute__((noinline))

enum {
    UNTOUCHED = 0xA5,
    NMI_STACK_BYTES = 6 * 1024,
};

struct __attribute__((packed)) table {
    uint16_t limit;
    uint64_t *base;
};

static uint8_t memory[16 * PMCKIT_CPU_MEMORY];
static struct pmckit_config config;

static void print(const char *name, uint64_t value)
{
    char digits[20];
    int count = 0;

    while (*name)
        console_put(*name++);
    console_put(' ');
    do {
        digits[count++] = (char)('0' + value % 10);
    } while (value /= 10);
    while (count)
        console_put(digits[--count]);
    console_put('\n');
}

static NOINLINE void spin(uint64_t instructions)
{
    instructions /= 2;
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(instructions));
}

static uint64_t *gate(unsigned vector)
{
    struct table idt;

    __asm__ volatile("sidt %0" : "=m"(idt));
    return idt.base + 2 * vector;
}

static void set_gate(unsigned vector, void (*handler)(void), uint64_t type)
{
    const uint64_t address = (uintptr_t)handler;

    gate(vector)[0] =
        (address & 0xFFFF) | KERNEL_CODE << 16 | type << 40 | (address >> 16 & 0xFFFF) << 48;
    gate(vector)[1] = address >> 32;
}

static void init(void)
{
    if (!pmckit_init(&config)) {
        print(pmckit_error(), 0);
        power_off();
    }
}

static void plain(void)
{
    init();
    print("state_kept", keeps_state(10000000));
}

static void foreign(void)
{
    set_gate(2, count_nmi, 0x8E);

    const uint64_t before = gate(2)[0];

    init();
    spin(200000000); /* past the time in which the probe's NMIs may still come */
    for (int i = 0; i < 100; i++) {
        APIC(0x310) = 0;
        APIC(0x300) = 0x4400;
        spin(100000);
    }
    pmckit_exit(0);
    print("foreign_nmis", foreign_nmis);
    print("gate_restored", gate(2)[0] == before);
}

static void own_handler(void)
{
    set_gate(2, forward_nmi, 0x8E);
    config.own_nmi_handler = true;
    init();
    spin(10000000);
}

static NOINLINE void user_leaf(void)
{
    spin(10000000);
    __asm__ volatile("");
}

static void user_main(void)
{
    user_leaf();
    __asm__ volatile("int3");
}

static void user_mode(void)
{
    static uint32_t task_state[26];
    static char stacks[2][8192] __attribute__((aligned(16)));
    const uint64_t base = (uintptr_t)task_state, ring_0 = (uintptr_t)stacks[1];

    gdt[4] = 0x00CFF3000000FFFF;
    gdt[5] = 0x00AFFB000000FFFF;
    gdt[6] = (sizeof task_state - 1) | (base & 0xFFFFFF) << 16 | UINT64_C(0x89) << 40 |
             (base >> 24 & 0xFF) << 56;
    gdt[7] = base >> 32;
    task_state[1] = (uint32_t)ring_0;
    task_state[2] = (uint32_t)(ring_0 >> 32);
    __asm__ volatile("ltr %w0" : : "r"(48) : "memory");
    set_gate(3, leave_user_mode, 0xEE);
    init();
    pmckit_add_stack((struct pmckit_range){stacks[1], stacks[1] + sizeof stacks[1]});
    run_in_user_mode(user_main, stacks[1] + sizeof stacks[1] - 8);
    spin(10000000);
}

static void garbage(void)
{
    uint64_t random = 1;

    init();
    for (int i = 0; i < 2000; i++) {
        random = random * 6364136223846793005 + 1442695040888963407;

        const uint64_t on_stack = (uintptr_t)boot_stacks + (random >> 40) % STACK_BYTES;

        ((uint64_t *)boot_stacks)[(random >> 20) % 2048] =
            i % 2 ? random : (uintptr_t)garbage + (random >> 50);
        spin_with(i % 3 ? on_stack : random, i % 2 ? on_stack & ~UINT64_C(7) : random >> 16);
    }
    print("survived", 1);
}

/* Calls back from a module with a frame of so many bytes. Each is loaded at the same address. */
static NOINLINE void run_module(const char *name, uint8_t frame, uint64_t instructions)
{
    static uint8_t text[64];
    const uint8_t code[] = {0x48, 0x83, 0xEC, frame, 0xFF, 0xD6, 0x48, 0x83, 0xC4, frame, 0xC3};
    const struct pmckit_range range = {text, text + sizeof text};

    for (size_t i = 0; i < sizeof code; i++)
        ((volatile uint8_t *)text)[16 + i] = code[i];
    pmckit_add_image(range, name);
    ((void (*)(uint64_t, void (*)(uint64_t)))(uintptr_t)(text + 16))(instructions, spin);
    pmckit_remove_image(range);
    __asm__ volatile("");
}

static void modules(void)
{
    init();
    for (int i = 0; i < 10; i++) {
        run_module("small", 8, 3000000);
        run_module("large", 72, 1000000);
    }
}

static void region(void)
{
    uint64_t before[PMCKIT_MAX_EVENTS], after[PMCKIT_MAX_EVENTS];

    init();
    pmckit_read(before);
    spin(1000000000);
    pmckit_read(after);
    print("region", after[0] - before[0]);
    pmckit_pause();
    spin(1000000);
    pmckit_resume();
    pmckit_read(before);
    print("while_paused", before[0] - after[0]);
}

static void switches(void)
{
    static struct pmckit_thread threads[2];
    uint64_t before[PMCKIT_MAX_EVENTS], after[PMCKIT_MAX_EVENTS];

    init();
    for (uint32_t i = 0; i < 2; i++)
        pmckit_thread_create(&threads[i], 1, i + 1, "worker", config.stack);
    pmckit_read(before);
    for (int i = 0; i < 1000; i++)
        pmckit_thread_switch(0, &threads[i % 2]);
    pmckit_read(after);
    print("each_switch", (after[0] - before[0]) / 1000);
}

static void cycles(void)
{
    uint64_t started = 0;

    init();
    for (int i = 0; i < 1000; i++) {
        pmckit_stop();
        started += pmckit_start("-n 10000") && keeps_state(20000);
    }
    print("started", started);
}

/* The NMI stack ends at a word that points to its IST slot, and the slot points back. */
static const uint8_t *nmi_stack_top(void)
{
    const uint8_t *word = memory + -(uintptr_t)memory % 16;

    for (;; word += 16) {
        uintptr_t slot, top = 0;

        __builtin_memcpy(&slot, word, sizeof slot);
        if (slot - (uintptr_t)memory < PMCKIT_CPU_MEMORY)
            __builtin_memcpy(&top, (const void *)slot, sizeof top);
        if (top == (uintptr_t)word && slot != top)
            return word;
    }
}

static void smallest(void)
{
    size_t unused = 0;

    config.memory_size = PMCKIT_CPU_MEMORY;
    for (size_t i = 0; i < sizeof memory; i++)
        ((volatile uint8_t *)memory)[i] = UNTOUCHED;
    init();
    print("state_kept", keeps_state(5000000));

    /* The agent zeroes it at first. */
    for (const uint8_t *bottom = nmi_stack_top() - NMI_STACK_BYTES; !bottom[unused];)
        unused++;
    print("nmi_stack_unused", unused);
    print("overrun", memory[PMCKIT_CPU_MEMORY] != UNTOUCHED);
}

/* From the least memory that pmckit.h promises up to four times that, for each number of CPUs. */
static uint64_t count_refusals(const char *options, size_t extra)
{
    uint64_t refused = 0;

    config.options = options;
    for (config.cpu_count = 1; config.cpu_count < 16; config.cpu_count++) {
        const size_t least = config.cpu_count * PMCKIT_CPU_MEMORY + extra;

        for (size_t size = least; size <= 4 * least && size <= sizeof memory;
             size += 2048 * config.cpu_count) {
            config.memory_size = size;
            refused += !pmckit_init(&config);
            pmckit_exit(0);
        }
    }
    return refused;
}

static void sizes(void)
{
    config.tsc_hz = 1000000; /* so that the agent's waits are short */
    print("refused", count_refusals("--idle", 0));
    print("refused_with_line", count_refusals("--idle --serial com1", PMCKIT_SERIAL_MEMORY));
}

static void (*volatile second_job)(void);

static struct pmckit_range stack_of(unsigned cpu)
{
    return (struct pmckit_range){boot_stacks[cpu], boot_stacks[cpu] + STACK_BYTES};
}

static void attach_second(void)
{
    pmckit_attach_cpu(stack_of(1));
}

static void do_jobs(void)
{
    for (;; second_job = NULL) {
        while (!second_job)
            __asm__ volatile("pause");
        second_job();
    }
}

static void wait_for_second(void)
{
    while (second_job)
        __asm__ volatile("pause");
}

static void run_on_second(void (*job)(void))
{
    second_job = job;
    wait_for_second();
}

static void init_both(void)
{
    config.cpu_count = 2;
    init();
    start_second_cpu();
    run_on_second(attach_second);
}

/* Returns once the kernel's handler has had it. */
static void send_foreign_nmi(unsigned cpu)
{
    const uint64_t before = foreign_nmis;

    APIC(0x310) = cpu << 24;
    APIC(0x300) = 0x4400;
    while (foreign_nmis == before)
        __asm__ volatile("pause");
}

static void keep_second_busy(void)
{
    print("second_kept", keeps_state(6000000000));
}

static void two_cpus(void)
{
    init_both();
    second_job = keep_second_busy;
    print("state_kept", keeps_state(6000000000));
    wait_for_second();
}

static void spin_briefly(void)
{
    spin(10000000);
}

/* The CPUs share an IDT. Each in turn is detached while the other is not, and then both are. */
static void detached(void)
{
    set_gate(2, count_nmi, 0x8E);

    const uint64_t before = gate(2)[0];

    init_both();
    run_on_second(pmckit_detach_cpu);
    spin(200000000); /* past the time in which the agent's own NMIs may still come */
    send_foreign_nmi(1);
    run_on_second(attach_second);
    pmckit_detach_cpu();
    run_on_second(spin_briefly);
    spin(200000000);
    send_foreign_nmi(0);
    run_on_second(pmckit_detach_cpu);
    print("gate_restored", gate(2)[0] == before);
    send_foreign_nmi(0);
    send_foreign_nmi(1);
    pmckit_exit(0);
    print("foreign_nmis", foreign_nmis);
}

/* The second CPU is still attached when the first exits, reuses the memory and sends it an NMI. */
static void early_exit(void)
{
    set_gate(2, count_nmi, 0x8E);
    init_both();
    run_on_second(spin_briefly);
    pmckit_exit(0);
    for (size_t i = 0; i < sizeof memory; i++)
        ((volatile uint8_t *)memory)[i] = UNTOUCHED;
    send_foreign_nmi(1);

    size_t changed = 0;

    for (size_t i = 0; i < sizeof memory; i++)
        changed += ((volatile uint8_t *)memory)[i] != UNTOUCHED;
    print("changed", changed);
    print("foreign_nmis", foreign_nmis);
}

static void attach_with_copied_idt(void)
{
    static uint64_t copy[2 * 32];
    const struct table idt = {sizeof copy - 1, copy};

    for (size_t i = 0; i < sizeof copy / sizeof *copy; i++)
        ((volatile uint64_t *)copy)[i] = gate(0)[i];
    __asm__ volatile("lidt %0" : : "m"(idt));
    attach_second();
}

/* The second CPU's IDT is a copy of the first's, made when that had the agent's gate in it. */
static void copied_idt(void)
{
    set_gate(2, count_nmi, 0x8E);
    config.cpu_count = 2;
    init();
    start_second_cpu();
    run_on_second(attach_with_copied_idt);
    run_on_second(spin_briefly);
    pmckit_pause(); /* or a tick that is pending on that CPU would absorb the NMI */
    spin(200000000);
    send_foreign_nmi(1);
    pmckit_exit(0);
    send_foreign_nmi(1);
    print("foreign_nmis", foreign_nmis);
}

/* Stays up for the control channel. */
static void server(void)
{
    init();
    for (;;) {
        user_leaf();
        print("state_kept", keeps_state(2000000));
        pmckit_poll();
    }
}

static bool starts_with(const char *text, const char *word)
{
    while (*word && *text == *word)
        text++, word++;
    return !*word;
}

void kernel_main(unsigned cpu, const uint32_t *boot_information)
{
    /* clang-format off */
#define SCENARIO(name) {#name, name}
    /* clang-format on */
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {
        SCENARIO(plain),      SCENARIO(foreign),  SCENARIO(own_handler), SCENARIO(user_mode),
        SCENARIO(garbage),    SCENARIO(region),   SCENARIO(cycles),      SCENARIO(smallest),
        SCENARIO(two_cpus),   SCENARIO(server),   SCENARIO(switches),    SCENARIO(modules),
        SCENARIO(early_exit), SCENARIO(detached), SCENARIO(sizes),       SCENARIO(copied_idt)};

    if (cpu)
        do_jobs();
    config.memory = memory;
    config.memory_size = sizeof memory;
    config.stack = stack_of(0);
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++) {
        if (starts_with((const char *)(uintptr_t)boot_information[6], scenarios[i].name))
            scenarios[i].run();
    }
    pmckit_exit(0);
    power_off();
}
