/* Whatever a log can make of the profile, through each report. The first byte chooses which. */
#include "host/report/runner.h"
#include "tests/fuzz/fuzz.h"

static void add_to_profile(void *profile, const void *record)
{
    profile_add_record(profile, record);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct plugin *plugin = size ? plugin_at(data[0] % 16) : NULL;

    if (!plugin || plugin->writes_folder)
        return 0;

    const struct report_options options = {.split_cpus = data[0] & 16, .pmcstat = data[0] & 32};
    struct error error = {0};
    struct report_set *reports = report_set_new(&options, &error);
    struct profile *profile;

    report_set_add(reports, plugin, "/dev/null");
    if (!report_set_start(reports, &(struct profile_options){.root = "/dev/null", .quiet = true},
                          &profile)) {
        profile_begin_log(profile, "input");
        split_log(data + 1, size - 1, add_to_profile, profile);
        report_set_finish(reports);
    }
    report_set_free(reports);
    return 0;
}
