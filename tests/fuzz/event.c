/* An event's spelling, encoded for the CPU that the input starts with. */
#include "format/event_spec.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cpu_description cpu;
    struct event_spec spec;

    if (size < sizeof cpu)
        return 0;
    memcpy(&cpu, data, sizeof cpu);

    const char *text = (const char *)data + sizeof cpu;
    const size_t length = event_list_first(text, size - sizeof cpu);

    require(length <= size - sizeof cpu);
    if (event_spec_parse(&spec, text, length) == EVENT_OK) {
        require(memchr(spec.name, 0, sizeof spec.name));
        event_encode(&spec, &cpu, &(struct event_encoding){0});
    }
    return 0;
}
