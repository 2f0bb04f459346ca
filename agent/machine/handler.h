/* The core's NMI handler, built for this machine's clock. The context is a struct cpu. */
#ifndef AGENT_MACHINE_HANDLER_H
#define AGENT_MACHINE_HANDLER_H

#include "arch/x86_64/nmi_frame.h"

bool machine_handle_nmi(void *context, const struct nmi_frame *frame);

#endif
