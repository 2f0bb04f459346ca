#include "agent/machine/handler.h"

#include "agent/core/sampler.h"
#include "arch/x86_64/hw.h"

bool machine_handle_nmi(void *context, const struct nmi_frame *frame)
{
    return sampler_handle_nmi(context, frame, hw_rdtsc);
}
