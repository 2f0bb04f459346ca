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

/* A gate that is in use and that this entry of an IDT leads to, on one CPU or another. */
static const struct nmi_gate *user_of(const struct idt_gate *entry)
{
    const struct nmi_gate *gate = installed_gates;

    while (gate && !(gate->entry == entry && gate->in_use))
        gate = gate->next;
    return gate;
}

/* If the entry is ours already, a gate that knows what it was. A kernel may have copied its IDT. */
static const struct nmi_gate *sharer_of(const struct idt_gate *entry)
{
    const struct nmi_gate *user = user_of(entry);

    return gate_handler(entry) != (uintptr_t)nmi_entry ? NULL : user ? user : installed_gates;
}

/* An IST slot that is empty, or that still holds this gate's stack. */
static bool may_take(const struct nmi_gate *gate, uint64_t stack)
{
    return !stack || stack - (uintptr_t)gate <= GATE_NESTED_TOP;
}

static bool install(struct nmi_gate *gate, struct idt_gate *idt_copy, struct message *why)
{
    struct idt_gate *found = (struct idt_gate *)gate->found_idt.base + VECTOR_NMI;
    const struct nmi_gate *sharer = sharer_of(found);
    const struct idt_gate earlier = sharer ? sharer->found_gate : *found;
    const bool has_earlier = earlier.type & GATE_PRESENT;
    struct task_state *state = found_task_state();
    uint8_t ist = sharer ? found->ist : 7;

    if (!state) {
        /* Our task state would take the place of the one that holds that gate's stack. */
        if (has_earlier && (earlier.ist & 7))
            return message_add(why, "another pmckit agent is loaded, or the task register is not");
        state = &gate->own_task_state;
        state->io_map = sizeof *state;
    }
    while (!sharer && ist && !may_take(gate, state->ist[ist]))
        ist--;
    if (!ist || !may_take(gate, state->ist[ist]))
        return message_add(why, "the task state has no free IST slot for the NMI stack");
    gate->found_gate = earlier;
    gate->task_state = state;
    gate->next_handler = has_earlier ? gate_handler(&earlier) : 0;
    gate->next_stack = earlier.ist & 7 ? state->ist[earlier.ist & 7] : 0;
    gate->ist_slot = (uint8_t *)state + offsetof(struct task_state, ist[0]) + ist * 8;
    state->ist[ist] = (uintptr_t)gate;
    if (state == &gate->own_task_state)
        load_task_register((uintptr_t)state, sizeof *state - 1);
    gate->entry = idt_copy ? idt_copy + VECTOR_NMI : found;
    if (idt_copy) {
        const uint16_t limit = gate->found_idt.limit & (256 * sizeof *idt_copy - 1);

        __builtin_memcpy(idt_copy, (const void *)gate->found_idt.base, limit + 1u);
        write_idtr((struct table_pointer){limit, (uintptr_t)idt_copy});
    }
    write_gate(gate->entry, make_gate(nmi_entry, ist));
    if (!gate->in_tables) {
        gate->next = installed_gates;
        installed_gates = gate;
    }
    gate->has_idt_copy = idt_copy;
    gate->in_use = gate->in_tables = gate->in_registers = true;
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
    return install(gate, idt_copy, why);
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
    struct idt_gate *entry = context->gate.entry;

    context->gate.in_use = false;
    if (!context->gate.in_tables || user_of(entry))
        return;
    if (gate_handler(entry) == (uintptr_t)nmi_entry)
        write_gate(entry, context->gate.found_gate);
    for (struct nmi_gate **link = &installed_gates, *gate; (gate = *link);) {
        uint64_t stack;

        if (gate->entry != entry) {
            link = &gate->next;
            continue;
        }

        /* The kernel may have put the task state of a CPU that left long ago to other use. */
        __builtin_memcpy(&stack, gate->ist_slot, sizeof stack);
        if (may_take(gate, stack))
            __builtin_memset(gate->ist_slot, 0, sizeof stack);
        gate->in_tables = false;
        *link = gate->next;
    }
}

void nmi_remove(struct nmi_context *context)
{
    struct nmi_gate *gate = &context->gate;

    nmi_withdraw(context);
    if (gate->in_tables || !gate->in_registers)
        return;
    if (gate->has_idt_copy)
        write_idtr(gate->found_idt);

    /* No instruction loads a null task selector. Its base and limit can be as after reset. */
    if (gate->task_state == &gate->own_task_state && !found_task_state())
        load_task_register(0, RESET_TASK_LIMIT);
    gate->in_registers = false;
}
