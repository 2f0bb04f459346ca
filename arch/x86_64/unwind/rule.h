/* How to get from one frame to its caller's, and whether the live stack bears that out. */
#ifndef ARCH_X86_64_UNWIND_RULE_H
#define ARCH_X86_64_UNWIND_RULE_H

#include "arch/x86_64/unwind/decode.h"
#include "arch/x86_64/unwind/space.h"

/* The slot is the stack word that holds the return address. */
enum rule_kind {
    RULE_RETURN,    /* the slot is `words` from the base register */
    RULE_INTERRUPT, /* the same, and it starts an interrupt frame */
    RULE_REALIGNED, /* the word there points just past the slot; the caller's rbp is at [rbp] */
    RULE_ROOT,      /* the code gave up its caller, so this is the outermost frame */
    RULE_NONE,      /* analysis failed; try again after `words` more hits */
};

enum {
    RBP_SAME = 0,
    RBP_LOST = INT8_MIN,
};

struct rule {
    int16_t words;
    int8_t rbp_words; /* where the caller's rbp is, from the slot; or RBP_SAME or RBP_LOST */
    uint8_t base : 4; /* enum register_number */
    uint8_t kind : 3; /* enum rule_kind */
    uint8_t halted : 1;
};

/* Nearly every rule is of this form, and the walk has a fast loop for it. */
static inline bool rule_is_plain(struct rule rule)
{
    return rule.kind == RULE_RETURN && rule.base == RSP && !rule.halted;
}

struct frame {
    uint64_t pc, rsp, rbp;
    const uint64_t *registers; /* all of them, in the sampled frame only */
    const struct stack_range *stack;
    bool rbp_known;
    bool interrupted; /* else `pc` is a return address */
};

/* What the CPU pushes for an interrupt. */
struct interrupt_frame {
    uint64_t pc, cs, flags, rsp, ss;
};

struct slot {
    uint64_t address;
    const struct stack_range *stack;
};

/* Finds the slot. False if the rule needs an unknown register or leads off the stacks. */
bool rule_locate(const struct space_view *view, const struct frame *frame, struct rule rule,
                 struct slot *slot);

/* Whether little enough of a declared stack lies above `address` to hold no real frame. */
bool is_near_root(const struct space_view *view, const struct stack_range *stack, uint64_t address);

/* NULL unless the words there could have been pushed by the CPU. */
const struct interrupt_frame *interrupt_frame_at(const struct space_view *view, struct slot slot);

enum call_kind {
    NO_CALL,
    INDIRECT_CALL,
    DIRECT_CALL,
};

/* The kind of call that ends at `address`. A direct one gives its target. */
enum call_kind call_before(struct space_view *view, uint64_t address, uint64_t *target);

#endif
