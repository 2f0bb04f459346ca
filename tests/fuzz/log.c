/* pmclog: bytes to records, to both dumps and to a profile. */
#include "host/log/printer.h"
#include "host/log/splitter.h"
#include "host/profile/profile.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct log_splitter *splitter = log_splitter_new();
    struct profile *profile =
        profile_new(&(struct profile_options){.root = "/dev/null", .quiet = true});
    struct output text = {0};
    struct printer printer = {.out = &text};

    profile_begin_log(profile, "input");
    for (size_t count = 1, room; count; data += count, size -= count) {
        void *space = log_splitter_space(splitter, &room);

        count = MIN(room, size);
        memcpy(space, data, count);
        log_splitter_add(splitter, count);
        for (const void *record; (record = log_splitter_next(splitter));) {
            require(pmclog_header_is_sound(record));
            print_record(&printer, record);
            print_record_json(&printer, record);
            profile_add_record(profile, record);
        }
    }
    free(output_take(&text));
    profile_free(profile);
    log_splitter_free(splitter);
    return 0;
}
