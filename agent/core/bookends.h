/* The records that open and close a log. format/extension.h gives their order. */
#ifndef AGENT_CORE_BOOKENDS_H
#define AGENT_CORE_BOOKENDS_H

#include "agent/log/journal.h"

/* The context is the agent. */
bookend_writer write_bookend;

#endif
