/* The agent's command line. */
#include "agent/core/options.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct session_options session = {0};
    struct message why = {0};
    struct span text = {(const char *)data, (uint32_t)size};

    require(agent_options_parse(&text, &session, &(struct setup_options){0}, &why) || *why.text);
    require(session.event_count <= MAX_EVENTS);
    return 0;
}
