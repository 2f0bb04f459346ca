/* Frames on a slow line: records out, and requests in. See docs/internals/wire-format.md. */
#ifndef AGENT_LINK_LINE_H
#define AGENT_LINK_LINE_H

#include "agent/link/link.h"

extern const struct link_ops line_link_ops;

#endif
