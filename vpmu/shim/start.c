/* Turns the CPU that enters, and then each other CPU, into a guest. */
#include "arch/x86_64/descriptors.h"
#include "vpmu/shim/shim.h"

enum {
    PAGE_WRITABLE = 0x3,
    PAGE_LARGE = 0x80,
    MAPPED_GIB = 5,
    APIC_COMMAND = 0x300,
    SEND_INIT = 0x4500,
    SEND_STARTUP = 0x4600,
};

#pragma GCC visibility push(hidden)
extern const struct shim_settings settings;
extern const char trampoline[], trampoline_end[];
void take_nmi(void);
#pragma GCC visibility pop
_Noreturn void start_from_long_mode(void *low_pages, uint64_t rsp, uint64_t rip);
_Noreturn void start_from_real_mode(uint32_t stack, uint32_t code, uint32_t low_pages);

static struct vpmu_config config;
static uint32_t arrived;
static volatile uint32_t parked;
static struct idt_gate idt[VECTOR_NMI + 1];
static uint64_t tables[2 + MAPPED_GIB][512] __attribute__((aligned(4096)));
static uint8_t msr_map[8192] __attribute__((aligned(4096)));

static void trap_msrs(void)
{
    static const uint32_t firsts[] = {0, 0xC0000000, 0xC0010000};
    static const uint16_t counts[] = {0x2000, 0x400, 0x400};

    for (uint32_t part = 0; part < 3; part++) {
        for (uint32_t offset = 0; offset < counts[part]; offset++) {
            const uint32_t msr = firsts[part] + offset;

            if (((offset & 0x1800) != 0x800 && vpmu_claims_msr(msr)) || msr == MSR_EFER)
                msr_map[part * 2048 + offset / 4] |= (uint8_t)(3 << offset % 4 * 2);
        }
    }
}

static void set_up_once(void)
{
    vcpu_count = settings.cpu_count;
    vpmu_config_parse(&config, settings.pmu);
    trap_msrs();
    tables[0][0] = (uintptr_t)tables[1] | PAGE_WRITABLE;
    for (uint64_t gib = 0; gib < MAPPED_GIB; gib++) {
        tables[1][gib] = (uintptr_t)tables[2 + gib] | PAGE_WRITABLE;
        for (uint64_t page = 0; page < 512; page++)
            tables[2 + gib][page] = gib << 30 | page << 21 | PAGE_LARGE | PAGE_WRITABLE;
    }
}

/* The guest may free or change the tables that the CPU came with. */
static void become_host(struct vcpu *cpu)
{
    static const uint64_t gdt[] = {0, 0x00AF9B000000FFFF, 0x00CF93000000FFFF};

    WRITE_CONTROL(cr3, tables);
    write_gdtr((struct table_pointer){sizeof gdt - 1, (uintptr_t)gdt});
    __asm__ volatile("pushq $8; lea 1f(%%rip), %%rax; push %%rax; lretq\n"
                     "1: mov %0, %%ss; mov %0, %%ds; mov %0, %%es"
                     :
                     : "r"(16)
                     : "rax", "memory");
    idt[VECTOR_NMI] = make_gate(take_nmi, 0);
    write_idtr((struct table_pointer){sizeof idt - 1, (uintptr_t)idt});
    write_msr(MSR_EFER, read_msr(MSR_EFER) | EFER_SVM);
    write_msr(MSR_HOST_SAVE, (uintptr_t)cpu->host_save);
    __asm__ volatile("clgi");

    cpu->number = (uint32_t)(cpu - vcpus);
    cpu->apic_id = *apic(0x20) >> 24;
    vpmu_reset(&cpu->pmu, &config, cpu->apic_id);
    for (unsigned event = 0; event < VPMU_EVENT_COUNT; event++)
        cpu->pmu.rates[event] =
            event == VPMU_EVENT_INSTRUCTIONS || event == VPMU_EVENT_CYCLES ? VPMU_RATE_UNIT : 0;
    cpu->pmu.rates[VPMU_EVENT_REF_CYCLES] = VPMU_RATE_UNIT << SHIM_ICOUNT_SHIFT;
    cpu->seen_lvtpc = cpu->seen_svr = UINT32_MAX;
    cpu->vmcb.more_intercepts = 1; /* VMRUN, which must be */
    cpu->vmcb.address_space = 1;
    cpu->vmcb.msr_map = (uintptr_t)msr_map;
    cpu->vmcb.dr7 = 0x400;
    if (vcpu_count > 1)
        apic_trap_writes(cpu);
}

/* The real INIT would take a CPU out of our hands, so this is the only one that the others get. */
static void capture_others(void *low_pages)
{
    if (vcpu_count == 1)
        return;
    __builtin_memcpy(low_pages, trampoline, (size_t)(trampoline_end - trampoline));
    for (uint32_t apic_id = 1; apic_id < vcpu_count; apic_id++) {
        *apic(APIC_COMMAND + 0x10) = apic_id << 24;
        *apic(APIC_COMMAND) = SEND_INIT;
        for (int turn = 0; turn < 4; turn++)
            yield();
        *apic(APIC_COMMAND) = SEND_STARTUP | (uint32_t)((uintptr_t)low_pages >> 12);
        while (parked != apic_id || !vcpus[apic_id].sleeps)
            yield();
    }
}

static struct segment flat(uint16_t selector, uint16_t attributes)
{
    return (struct segment){selector, attributes, UINT32_MAX, 0};
}

void start_from_long_mode(void *low_pages, uint64_t rsp, uint64_t rip)
{
    struct vcpu *cpu = &vcpus[arrived++];
    struct vmcb *guest = &cpu->vmcb;
    const struct table_pointer gdtr = read_gdtr(), idtr = read_idtr();
    uint16_t code, data;

    __asm__("mov %%cs, %0; mov %%ss, %1" : "=r"(code), "=r"(data));
    guest->cs = flat(code, 0xA9B);
    guest->es = guest->ss = guest->ds = flat(data, 0xC93);
    guest->gdtr = (struct segment){.limit = gdtr.limit, .base = gdtr.base};
    guest->idtr = (struct segment){.limit = idtr.limit, .base = idtr.base};
    guest->cr0 = READ_CONTROL(cr0);
    guest->cr3 = READ_CONTROL(cr3);
    guest->cr4 = READ_CONTROL(cr4);
    guest->efer = read_msr(MSR_EFER) | EFER_SVM;
    guest->flags = 0x2;
    guest->rsp = rsp;
    guest->rip = rip;
    set_up_once();
    become_host(cpu);
    capture_others(low_pages);
    clock_start(cpu);
    run_guest(cpu);
}

void start_from_real_mode(uint32_t stack, uint32_t code, uint32_t low_pages)
{
    struct vcpu *cpu = &vcpus[arrived++];

    if (cpu != vcpus) {
        become_host(cpu);
        cpu->state = GUEST_AWAITS_STARTUP;
        parked++;
        run_guest(cpu);
    }
    set_up_once();
    become_host(cpu);
    guest_reset_to_real_mode(cpu, (uint16_t)(code >> 16), (uint16_t)code);
    cpu->vmcb.ss =
        (struct segment){(uint16_t)(stack >> 16), 0x93, UINT16_MAX, (stack >> 16) * UINT64_C(16)};
    cpu->vmcb.rsp = (uint16_t)stack;
    capture_others((void *)(uintptr_t)low_pages);
    clock_start(cpu);
    run_guest(cpu);
}
