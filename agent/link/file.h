/* Plain pmclog, in large pieces, on a transport that may wait. */
#ifndef AGENT_LINK_FILE_H
#define AGENT_LINK_FILE_H

#include "agent/link/link.h"

extern const struct link_ops file_link_ops;

#endif
