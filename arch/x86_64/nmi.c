#include "arch/x86_64/nmi.h"

#define CR0_WRITE_PROTECT (UINT64_C(1) << 16)
#define CR4_CET           (UINT64_C(1) << 23)
#define CR4_FRED          (UINT64_C(1) << 32)

enum {
    GATE_PRESENT = 0x80,
    TASK_STATE_AVAILABLE = 0x89,
    /* Past the end of any GDT, which is how EDK2 knows not to load the selector on its APs. */
    OWN_TASK_SELECTOR = 0xFFF0,
    RESET_TASK_LIMIT = 0xFFFF,
};

void nmi_entry(void) __attribute__((visibility("hidden")));

static struct nmi_gate *installed_gates;

/* The CPU keeps what LTR read, so the GDT that holds the descriptor is needed only for that. */
static void load_task_register(uint64_t base, uint64_t limit)
{
    const struct table_pointer gdt = read_gdtr();
    volatile uint64_t descriptor[2] = {limit | (base & 0xFFFFFF) << 16 |
                                           (uint64_t)TASK_STATE_AVAILABLE << 40 |
                                           (base >> 24 & 0xFF) << 56,
                                       base >> 32};
    const struct table_pointer temporary = {UINT16_MAX, (uintptr_t)descriptor - OWN_TASK_SELECTOR};

    __asm__ volatile("lgdt %0; ltr %w1; lgdt %2"
                     :
                     : "m"(temporary), "r"(OWN_TASK_SELECTOR), "m"(gdt)
                     : "memory");
}

static struct task_state *found_task_state(void)
{
    const struct table_pointer gdt = read_gdtr();
    uint16_t selector;

    __asm__ volatile("str %0" : "=r"(selector));
    if (!selector || (selector | 7u) + 8 > gdt.limit)
        return NULL;

    const uint64_t *descriptor = (const uint64_t *)(gdt.base + (selector & ~7u));

    return (struct task_state *)((descriptor[0] >> 16 & 0xFFFFFF) | descriptor[0] >> 56 << 24 |
                                 descriptor[1] << 32);
}

/* Some firmware maps its IDT read-only. */
static void write_gate(struct idt_gate *place, struct idt_gate gate)
{
    const uint64_t cr0 = READ_CONTROL(cr0);

    WRITE_CONTROL(cr0, cr0 & ~CR0_WRITE_PROTECT);
    *(volatile struct idt_gate *)place = gate;
    WRITE_CONTROL(cr0, cr0);
}

/* Another CPU's gate that was put in the same IDT. */
static const struct nmi_gate *sharer(uint64_t idt)
{
    const struct nmi_gate *gate = installed_gates;

    while (gate && gate->found_idt.base != idt)
        gate = gate->next;
    return gate;
}

static uint8_t free_ist(const struct task_state *state)
{
    uint8_t index = 7;

    while (index && state->ist[index])
        index--;
    return index;
}

static bool install(struct nmi_gate *gate, struct idt_gate *idt_copy, struct message *why)
{
    struct idt_gate *place = (struct idt_gate *)gate->found_idt.base + VECTOR_NMI;
    const bool patched =
        gate_handler(place) == (uintptr_t)nmi_entry && sharer(gate->found_idt.base);

    gate->found_gate = patched ? sharer(gate->found_idt.base)->found_gate : *place;
    gate->task_state = found_task_state();
    if (!gate->task_state) {
        gate->own_task_state = (struct task_state){.io_map = sizeof(struct task_state)};
        gate->task_state = &gate->own_task_state;
    }

    const uint8_t ist = patched ? place->ist : free_ist(gate->task_state);

    if (!ist || gate->task_state->ist[ist])
        return message_add(why, "the task state has no free IST slot for the NMI stack");
    gate->next_handler = gate->found_gate.type & GATE_PRESENT ? gate_handler(&gate->found_gate) : 0;
    gate->next_stack =
        gate->found_gate.ist & 7 ? gate->task_state->ist[gate->found_gate.ist & 7] : 0;
    gate->ist_slot = (uint8_t *)gate->task_state + offsetof(struct task_state, ist[0]) + ist * 8;
    gate->task_state->ist[ist] = (uintptr_t)gate;
    if (gate->task_state == &gate->own_task_state)
        load_task_register((uintptr_t)gate->task_state, sizeof(struct task_state) - 1);
    if (idt_copy) {
        const uint16_t limit = gate->found_idt.limit & (256 * sizeof *idt_copy - 1);

        __builtin_memcpy(idt_copy, (const void *)gate->found_idt.base, limit + 1u);
        idt_copy[VECTOR_NMI] = make_gate(nmi_entry, ist);
        write_idtr((struct table_pointer){limit, (uintptr_t)idt_copy});
    } else {
        write_gate(place, make_gate(nmi_entry, ist));
        gate->next = installed_gates;
        installed_gates = gate;
    }
    return true;
}

bool nmi_install(struct nmi_context *context, struct idt_gate *idt_copy, struct message *why)
{
    struct nmi_gate *gate = &context->gate;

    if (READ_CONTROL(cr4) & (CR4_CET | CR4_FRED))
        return message_add(why, "CET or FRED is on, and the agent's NMI gate supports neither");
    gate->found_idt = read_idtr();
    if (gate->found_idt.limit < (VECTOR_NMI + 1) * sizeof(struct idt_gate) - 1 ||
        !gate->found_idt.base)
        return message_add(why, "the CPU has no IDT; load one before the agent starts");
    gate->idt_copy = idt_copy;
    gate->in_tables = gate->in_registers = install(gate, idt_copy, why);
    return gate->in_tables;
}

/* The handler moves its IST slot while it runs. */
bool nmi_is_in_handler(const struct nmi_context *context)
{
    const struct nmi_gate *gate = &context->gate;

    return gate->in_tables && *(const volatile uint32_t *)gate->ist_slot ==
                                  (uint32_t)((uintptr_t)gate + GATE_NESTED_TOP);
}

void nmi_withdraw(struct nmi_context *context)
{
    struct nmi_gate *gate = &context->gate, **link = &installed_gates;
    struct idt_gate *place =
        (gate->idt_copy ? gate->idt_copy : (struct idt_gate *)gate->found_idt.base) + VECTOR_NMI;

    if (!gate->in_tables)
        return;
    while (*link && *link != gate)
        link = &(*link)->next;
    if (*link)
        *link = gate->next;
    if ((gate->idt_copy || !sharer(gate->found_idt.base)) &&
        gate_handler(place) == (uintptr_t)nmi_entry)
        write_gate(place, gate->found_gate);
    __builtin_memset(gate->ist_slot, 0, sizeof(uint64_t));
    gate->in_tables = false;
}

void nmi_remove(struct nmi_context *context)
{
    struct nmi_gate *gate = &context->gate;

    nmi_withdraw(context);
    if (!gate->in_registers)
        return;
    if (gate->idt_copy)
        write_idtr(gate->found_idt);

    /* No instruction loads a null task selector. Its base and limit can be as after reset. */
    if (gate->task_state == &gate->own_task_state && !found_task_state())
        load_task_register(0, RESET_TASK_LIMIT);
    gate->in_registers = false;
}
