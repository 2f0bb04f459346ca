/* Requests, carried out by a whole agent: as text, and as the bytes that come in on a line. */
#include "agent/baremetal/port.h"
#include "agent/core/agent.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/agent/rig/fake_machine.h"

static void ask(struct span request)
{
    struct control_reply reply;

    agent_ask(&library.machine.agent, request, &reply);
    require(memchr(reply.text, 0, sizeof reply.text) && (reply.ok || *reply.text));
    if (fake_tick(0, fake_pc(KERNEL, IN_KNOWN_CODE)))
        fake_handle_nmi(0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static uint8_t memory[PMCKIT_CPU_MEMORY + PMCKIT_SERIAL_MEMORY];

    fake = (struct fake_machine){.incoming = data, .incoming_size = size};
    require(pmckit_init(&(struct pmckit_config){.memory = memory,
                                                .memory_size = sizeof memory,
                                                .code = {fake_code, fake_code + 1},
                                                .options = "--serial com1 --idle"}));
    for (struct span rest = {(const char *)data, MIN(size, CONTROL_MAX_MESSAGE)}; rest.length;)
        ask(span_split(&rest, '\n'));
    while (fake.incoming_size)
        pmckit_poll();
    pmckit_exit(0);
    return 0;
}
