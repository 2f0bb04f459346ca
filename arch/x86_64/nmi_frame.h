/* What an NMI interrupted, as the gate saves it. */
#ifndef ARCH_X86_64_NMI_FRAME_H
#define ARCH_X86_64_NMI_FRAME_H

#include <stdbool.h>
#include <stdint.h>

struct nmi_frame {
    uint64_t registers[16]; /* by their number in instructions */
    uint64_t pc;
    uint16_t cs, padding[3];
    uint64_t flags, rsp, ss;
};

static inline bool nmi_frame_is_user(const struct nmi_frame *frame)
{
    return frame->cs & 3;
}

#endif
