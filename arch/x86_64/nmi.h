/*
 * The agent's own gate for vector 2, on an IST stack, in front of whatever handler was there.
 *
 * CPUs may share an IDT, but each finds its stack in its own task state. So while the IDT's entry
 * is ours, every CPU that has had a stack keeps it, and the last to leave takes them all out. A CPU
 * that was never given one cannot survive an NMI through that entry.
 */
#ifndef ARCH_X86_64_NMI_H
#define ARCH_X86_64_NMI_H

/* For nmi_entry.S: offsets in struct nmi_gate, which lies just above the stack. */
#define GATE_IST_SLOT     0
#define GATE_NEXT_HANDLER 8
#define GATE_NEXT_STACK   16
#define GATE_AGAIN        24
#define GATE_NESTED_TOP   96
#define GATE_TASK_STATE   104
#define GATE_HANDLER      112
#define GATE_CONTEXT      120

#ifndef __ASSEMBLER__

#include <stddef.h>

#include "arch/x86_64/descriptors.h"
#include "arch/x86_64/nmi_frame.h"
#include "format/message.h"

enum {
    NMI_STACK_BYTES = 6 * 1024
};

/* Returns false to pass the NMI on to the earlier handler. */
typedef bool nmi_handler(void *context, const struct nmi_frame *frame);

struct nmi_gate {
    void *ist_slot;        /* in the task state */
    uint64_t next_handler; /* 0 if there was none */
    uint64_t next_stack;   /* its IST stack, or 0 */
    uint64_t again;        /* an NMI came while the handler ran */

    /* An SMI can unblock NMIs early. While the handler runs, a second one lands here. */
    uint64_t nested_stack[8];
    uint64_t nested_mark; /* 0, where the first stack has `ist_slot` */

    struct task_state *task_state;
    nmi_handler *handler; /* the owner sets these two */
    void *context;

    struct table_pointer found_idt;
    struct idt_gate found_gate;
    struct idt_gate *entry; /* that leads here, in the IDT that was found or in its copy */
    struct nmi_gate *next;  /* in the list of those that are `in_tables` */
    struct task_state own_task_state;
    bool has_idt_copy;
    bool in_use;       /* from nmi_install() to nmi_withdraw() */
    bool in_tables;    /* the IDT and the task state lead to it */
    bool in_registers; /* the CPU may be using our IDT or our task state */
};

struct __attribute__((aligned(16))) nmi_context {
    uint8_t stack[NMI_STACK_BYTES];
    struct nmi_gate gate;
};

_Static_assert(offsetof(struct nmi_gate, again) == GATE_AGAIN, "nmi_entry.S");
_Static_assert(offsetof(struct nmi_gate, nested_mark) == GATE_NESTED_TOP, "nmi_entry.S");
_Static_assert(offsetof(struct nmi_gate, task_state) == GATE_TASK_STATE, "nmi_entry.S");
_Static_assert(offsetof(struct nmi_gate, handler) == GATE_HANDLER, "nmi_entry.S");
_Static_assert(offsetof(struct nmi_gate, context) == GATE_CONTEXT, "nmi_entry.S");

/*
 * Takes this CPU's NMIs. With `idt_copy`, 256 gates, it leaves the IDT that it finds alone and
 * switches to a copy. Callers of this, nmi_withdraw() and nmi_remove() take turns, and have
 * interrupts off.
 */
bool nmi_install(struct nmi_context *context, struct idt_gate *idt_copy, struct message *why);

/* Whether that CPU is on the gate's stack, but for the handler's last two instructions. */
bool nmi_is_in_handler(const struct nmi_context *context);

/*
 * Takes the gate out of that CPU's tables, as soon as no other CPU needs the IDT's entry. Any CPU
 * may call it, once that one has left the stack.
 */
void nmi_withdraw(struct nmi_context *context);

/* On that CPU: withdraws the gate, and if it is then out of the tables, puts the registers back. */
void nmi_remove(struct nmi_context *context);

#endif
#endif
