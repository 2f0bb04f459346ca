/* The host reads the buffer itself, so this link carries only requests, through the mailboxes. */
#ifndef AGENT_LINK_SHARED_H
#define AGENT_LINK_SHARED_H

#include "agent/link/link.h"

extern const struct link_ops shared_link_ops;

#endif
