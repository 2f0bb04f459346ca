/* Linked around the agent's NMI handler, it logs the stack that the unwinder is about to see. */
#include "tests/full/copies/stack_copy.h"

#include "agent/agent.h"
#include "agent/ring.h"

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
bool __real_nmi_handle(struct nmi_gate *gate, const struct nmi_frame *frame);
bool __wrap_nmi_handle(struct nmi_gate *gate, const struct nmi_frame *frame);

bool __wrap_nmi_handle(struct nmi_gate *gate, const struct nmi_frame *frame)
{
    struct cpu *cpu = agent.cpus[0];
    const uint64_t rsp = frame->registers[RSP];
    const struct stack_range *stack = space_find_stack(agent.setup.space, rsp);
    const uint32_t total = stack && cpu->recording ? (uint32_t)(stack->end - rsp) / 8 : 0;

    for (uint32_t first = 0; first < total && ring_has_room(cpu, 0); first += STACK_COPY_WORDS) {
        const size_t count = total - first < STACK_COPY_WORDS ? total - first : STACK_COPY_WORDS;
        struct pmclog_header *record = ring_at(cpu, cpu->ring->head);
        struct stack_copy *copy =
            extension_begin(record, EXTENSION_STACK_COPY, sizeof *copy + 8 * count, hw_rdtsc());

        *copy = (struct stack_copy){frame->pc, rsp, frame->registers[RBP], first, total};
        __builtin_memcpy(copy + 1, (const uint64_t *)rsp + first, 8 * count);
        ring_publish(cpu, record, record->length);
    }
    return __real_nmi_handle(gate, frame);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
