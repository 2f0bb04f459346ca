/* The agent's side of format/control.h. Callers hold the agent's lock. */
#ifndef AGENT_CONTROL_H
#define AGENT_CONTROL_H

#include "drivers/link.h"

control_handler control_answer;

/* Answers a new request in the shared buffer, and a late reader's wish for the standing records. */
void control_serve_mailbox(void);

#endif
