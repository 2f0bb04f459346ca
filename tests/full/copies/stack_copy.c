/* Linked around the agent's NMI handler, it logs the stack that the unwinder is about to see. */
#include "tests/full/copies/stack_copy.h"

#include "agent/core/state.h"
#include "arch/x86_64/hw.h"

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
bool __real_machine_handle_nmi(void *context, const struct nmi_frame *frame);
bool __wrap_machine_handle_nmi(void *context, const struct nmi_frame *frame);

bool __wrap_machine_handle_nmi(void *context, const struct nmi_frame *frame)
{
    struct cpu *cpu = context;
    struct ring *ring = &cpu->log.ring;
    const uint64_t rsp = frame->registers[RSP];
    const struct stack_range *stack = space_find_stack(cpu->agent->setup.space, rsp);
    const uint32_t total =
        stack && cpu->state == CPU_SAMPLING ? (uint32_t)(stack->end - rsp) / 8 : 0;

    for (uint32_t first = 0; first < total && ring_has_room(ring, 0); first += STACK_COPY_WORDS) {
        const size_t count = total - first < STACK_COPY_WORDS ? total - first : STACK_COPY_WORDS;
        struct pmclog_header *record = ring_at(ring, ring_head(ring));
        struct stack_copy *copy =
            extension_begin(record, EXTENSION_STACK_COPY, sizeof *copy + 8 * count, hw_rdtsc());

        *copy = (struct stack_copy){frame->pc, rsp, frame->registers[RBP], first, total};
        __builtin_memcpy(copy + 1, (const uint64_t *)rsp + first, 8 * count);
        ring_publish(ring, record, record->length);
    }
    return __real_machine_handle_nmi(context, frame);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
