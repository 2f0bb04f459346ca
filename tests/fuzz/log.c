/* pmclog: bytes to records, and to both dumps. The report target takes them on to a profile. */
#include "host/log/printer.h"
#include "tests/fuzz/fuzz.h"

static void print_both(void *printer, const void *record)
{
    print_record(printer, record);
    print_record_json(printer, record);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct output text = {0};
    struct printer printer = {.out = &text};

    split_log(data, size, print_both, &printer);
    output_close(&text);
    return 0;
}
