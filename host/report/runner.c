/* Finds plugins, and runs a set of them over one profile. */
#include "host/report/plugin.h"

#include "host/util/array.h"
#include "host/util/diag.h"
#include "host/util/output.h"

extern const struct plugin *const __start_pmckit_plugins[] __attribute__((weak));
extern const struct plugin *const __stop_pmckit_plugins[] __attribute__((weak));

struct report_set {
    const struct report_options *options;
    struct error *error;
    struct profile *profile;
    ARRAY(struct report) reports;
};

const struct plugin *plugin_at(size_t index)
{
    const struct plugin *const *first = __start_pmckit_plugins, *const *end = __stop_pmckit_plugins;

    for (const struct plugin *const *plugin = first; plugin < end; plugin++) {
        size_t earlier = 0;

        for (const struct plugin *const *other = first; other < end; other++)
            earlier += strcmp((*other)->format, (*plugin)->format) < 0;
        if (earlier == index)
            return *plugin;
    }
    return NULL;
}

const struct plugin *plugin_find(const char *format)
{
    const struct plugin *plugin;
    struct output known = {0};

    for (size_t i = 0; (plugin = plugin_at(i)) && strcasecmp(plugin->format, format) != 0; i++)
        output_printf(&known, "%s%s", i ? ", " : "", plugin->format);

    char *names = output_take(&known);
    if (!plugin)
        diag_note("there is no format '%s'; the formats are %s", format, names);
    free(names);
    return plugin;
}

struct report_set *report_set_new(const struct report_options *options, struct error *error)
{
    struct report_set *set = xcalloc(1, sizeof(*set));

    set->options = options;
    set->error = error;
    return set;
}

void report_set_add(struct report_set *set, const struct plugin *plugin, const char *path)
{
    *array_add(&set->reports) = (struct report){
        .plugin = plugin,
        .options = set->options,
        .error = set->error,
        .path = path ? path : "-",
        .state = xcalloc(1, MAX(plugin->state_size, 1)),
    };
}

static void process(void *context, const struct profile_sample *sample)
{
    struct report *report = context;

    report->plugin->process(report, sample);
}

static bool follows_another(const struct report_set *set, const struct report *report)
{
    for (const struct report *earlier = set->reports.items; earlier < report; earlier++) {
        if (!earlier->plugin->writes_folder && strcmp(earlier->path, report->path) == 0)
            return true;
    }
    return false;
}

static int start(struct report_set *set, struct report *report)
{
    const struct plugin *plugin = report->plugin;

    report->profile = set->profile;
    if (!plugin->writes_folder) {
        /* Reports that share a path are held in memory, and appended to the first in turn. */
        report->out = xcalloc(1, sizeof(*report->out));
        if (!follows_another(set, report) &&
            !output_open(report->out, report->path, set->profile->options.files, set->error))
            return set->error->status;
        if (plugin->binary && report->out->file && output_is_terminal(report->out)) {
            diag_note("the %s format is binary: name a file with -o", plugin->format);
            return EX_USAGE;
        }
    }
    if (plugin->process)
        profile_on_sample(set->profile, process, report);
    return plugin->init ? plugin->init(report) : 0;
}

int report_set_start(struct report_set *set, const struct profile_options *options,
                     struct profile **profile)
{
    struct profile_options needed = *options;
    int status = 0;

    array_each (report, &set->reports)
        needed.detail |= report->plugin->detail;
    if (set->options->by_address || set->options->by_offset)
        needed.detail |= PROFILE_BY_ADDRESS;
    if (set->options->split_cpus)
        needed.detail |= PROFILE_BY_CPU;
    *profile = set->profile = profile_new(&needed);

    array_each (report, &set->reports)
        status = status ? status : start(set, report);
    return status;
}

static int write_report(struct report *report)
{
    return report->plugin->write(report);
}

/* Writes `first` and the later reports that share its path. */
static int write_path(struct report_set *set, struct report *first)
{
    int status = write_report(first);

    for (struct report *later = first + 1; later <= &array_last(&set->reports); later++) {
        if (!later->out || strcmp(later->path, first->path) != 0)
            continue;

        int later_status = write_report(later);
        status = status ? status : later_status;
        output_bytes(first->out, later->out->buffer, later->out->used);
    }
    /* A report that failed before it wrote anything leaves an earlier file as it was. */
    if ((!status || first->out->used) && !output_close(first->out))
        return set->error->status;
    return status;
}

int report_set_finish(struct report_set *set)
{
    int status = 0;

    array_each (report, &set->reports) {
        int report_status = 0;

        if (!report->out)
            report_status = write_report(report);
        else if (!follows_another(set, report))
            report_status = write_path(set, report);
        status = status ? status : report_status;
    }
    return status;
}

void report_set_free(struct report_set *set)
{
    array_each (report, &set->reports) {
        if (report->plugin->shutdown)
            report->plugin->shutdown(report);
        if (report->out)
            output_discard(report->out);
        free(report->out);
        free(report->state);
    }
    array_free(&set->reports);
    if (set->profile)
        profile_free(set->profile);
    free(set);
}
