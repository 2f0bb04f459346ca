/* PE and COFF: as the agent reads a loaded image, and as the host reads a file. */
#include "host/symbols/object.h"
#include "host/symbols/pe_object.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct intern names = {0};
    struct object file = {.path = "/dev/null/input", .bytes = data, .size = size, .names = &names};
    struct image_record record;

    pe_describe(&record, data, (uint32_t)size, NULL, NULL);
    if (pe_object_open(&file)) {
        file.worth = WORTH_SYMBOLS;

        function_list functions = object_functions(&file, true);

        object_identity(&file, file.pe.header->image_base + record.code_offset, &record);
        array_free(&functions);
    }
    array_free(&file.sections);
    intern_free(&names);
    return 0;
}
