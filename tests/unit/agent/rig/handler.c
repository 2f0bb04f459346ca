/* As agent/machine/handler.c, on the fake clock. It is compiled like the agent, so it takes steps.
 */
#include "agent/machine/handler.h"

#include "agent/baremetal/port.h"
#include "agent/core/sampler.h"

bool machine_handle_nmi(void *context, const struct nmi_frame *frame)
{
    return sampler_handle_nmi(context, frame, library.machine.agent.setup.machine->now);
}
