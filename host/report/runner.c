#include "host/report/runner.h"

#include "host/report/facts.h"
#include "host/util/array.h"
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

    for (size_t i = 0; (plugin = plugin_at(i)) && strcasecmp(plugin->format, format) != 0; i++)
        continue;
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

static bool start(struct report_set *set, struct report *report)
{
    const struct plugin *plugin = report->plugin;

    report->profile = set->profile;
    if (!plugin->writes_folder) {
        /* Reports that share a path are held in memory, and appended to the first in turn. */
        report->out = xcalloc(1, sizeof(*report->out));
        if (!follows_another(set, report) &&
            !output_open(report->out, report->path, set->profile->options.files, set->error))
            return false;
        if (plugin->binary && output_is_terminal(report->out))
            return error_set(set->error, EX_USAGE, "the %s format is binary: name a file with -o",
                             plugin->format);
    }
    if (plugin->process)
        profile_on_sample(set->profile, process, report);
    return !plugin->init || plugin->init(report);
}

int report_set_start(struct report_set *set, const struct profile_options *options,
                     struct profile **profile)
{
    struct profile_options needed = *options;

    array_each (report, &set->reports)
        needed.detail |= report->plugin->detail;
    if (set->options->by_address || set->options->by_offset)
        needed.detail |= PROFILE_BY_ADDRESS;
    if (set->options->split_cpus)
        needed.detail |= PROFILE_BY_CPU;
    *profile = set->profile = profile_new(&needed);

    array_each (report, &set->reports) {
        if (!start(set, report))
            return set->error->status;
    }
    return 0;
}

/* Writes `first` and the later reports that share its path. */
static bool write_path(struct report_set *set, struct report *first)
{
    bool succeeded = first->plugin->write(first);

    for (struct report *later = first + 1; later <= &array_last(&set->reports); later++) {
        if (!later->out || strcmp(later->path, first->path) != 0)
            continue;
        succeeded &= later->plugin->write(later);
        output_bytes(first->out, later->out->buffer, later->out->used);
    }
    /* A report that failed before it wrote anything leaves an earlier file as it was. */
    if (succeeded || first->out->used)
        succeeded &= output_close(first->out);
    return succeeded;
}

int report_set_finish(struct report_set *set)
{
    const struct profile_options *options = &set->profile->options;
    bool succeeded = true, all_show_ending = true;

    if ((options->detail & PROFILE_STACKS) && !options->no_inline && !set->options->pmcstat)
        profile_read_sources(set->profile);
    array_each (report, &set->reports) {
        if (!report->out)
            succeeded &= report->plugin->write(report);
        else if (!follows_another(set, report))
            succeeded &= write_path(set, report);
        all_show_ending &= report->plugin->shows_ending;
    }
    if (!all_show_ending)
        note_endings(set->profile, set->options->pmcstat); /* it says nothing of a good run */
    return succeeded ? 0 : set->error->status;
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
