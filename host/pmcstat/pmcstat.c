/* A second argument parser over the same profile and plugins. */
#include <unistd.h>

#include "host/cli/command.h"
#include "host/feed/endpoint.h"
#include "host/log/printer.h"
#include "host/log/reader.h"
#include "host/pmcstat/live.h"
#include "host/pmcstat/statistics.h"
#include "host/report/facts.h"
#include "host/util/diag.h"

static const char *print_path(const struct pmcstat_flags *flags)
{
    return flags->values['o']           ? flags->values['o']
           : pmcstat_has(flags, "RTLu") ? "-"
                                        : "/dev/stderr";
}

static const char *report_path(const struct pmcstat_flags *flags, const char *path)
{
    return strcmp(path, "-") == 0 ? print_path(flags) : path;
}

/* pmcstat says 71 for any file that it cannot open or create. */
static int as_pmcstat(int status)
{
    return status == EX_NOINPUT || status == EX_CANTCREAT ? EX_OSERR : status;
}

static int list_events(struct pmcstat_flags *flags, struct output *print_stream)
{
    struct cpu_description cpus[EVENT_CORE_TYPES];
    const struct event_target target = {cpus, target_describe(&flags->request, cpus, flags->error),
                                        flags->request.measurement.events_folder};

    if (!flags->error->status)
        events_list(print_stream, &target, flags->values['u'], flags->given['u'], flags->error);
    return flags->error->status;
}

static struct log_reader *open_log(const char *name, uint64_t run, struct error *error)
{
    if (!is_network_name(name))
        return log_open(name, run, error);

    int descriptor = network_accept_one(name, error);

    return descriptor < 0 ? NULL : log_open_descriptor(descriptor, name, run, error);
}

/* Without a profile, prints the records. */
static int read_log(const struct pmcstat_flags *flags, struct output *print_stream,
                    struct profile *profile)
{
    struct printer printer = {.out = print_stream};
    struct log_reader *reader = open_log(flags->values['R'], flags->profile.run, flags->error);

    if (!reader)
        return flags->error->status;
    if (profile)
        profile_begin_log(profile, flags->values['R']);
    for (const void *record; (record = log_next(reader));) {
        if (profile)
            profile_add_record(profile, record);
        else
            print_record(&printer, record);
    }
    return log_close(reader);
}

static struct report_set *choose_reports(struct pmcstat_flags *flags)
{
    static const struct {
        char letter;
        const char *format;
    } plugins[] = {{'G', "callgraph"}, {'F', "callgrind"}, {'m', "pcs"}, {'a', "frames"}};
    struct report_set *reports = report_set_new(&flags->report, flags->error);

    for (size_t i = 0; i < ARRAY_SIZE(plugins); i++) {
        if (flags->given[(int)plugins[i].letter])
            report_set_add(reports, plugin_find(plugins[i].format),
                           report_path(flags, flags->values[(int)plugins[i].letter]));
    }
    if (flags->given['g'])
        report_set_add(reports, plugin_find("gprof"),
                       flags->values['D'] ? flags->values['D'] : ".");
    if (flags->given['M'] || flags->verbosity > 1)
        flags->report.map_path = report_path(flags, flags->values['M'] ? flags->values['M'] : "-");
    return reports;
}

static bool choose_profile(struct pmcstat_flags *flags, struct profile_options *options)
{
    if (!profile_options_from(options, &flags->profile, &flags->files, flags->error))
        return false;
    options->detail = flags->given['T'] ? TOP_DETAIL : PROFILE_BY_FUNCTION;
    options->kernel_folder = flags->values['k'];
    options->quiet = !flags->verbosity;
    options->target = request_home(&flags->request);
    options->filter.test = flags->given['P'] ? live_keeps : NULL;
    options->filter.context = flags;
    return true;
}

static void report_losses(const struct profile *profile)
{
    const struct profile_quality *quality = &profile->quality;

    if (quality->dropped || quality->lost_on_link || quality->uncounted_drops ||
        quality->malformed) {
        char *samples = describe_samples(quality);

        diag_warn("samples are missing: %s", samples);
        free(samples);
    }
}

static int analyse(struct pmcstat_flags *flags, struct output *print_stream)
{
    struct profile_options options;

    if (!choose_profile(flags, &options))
        return flags->error->status;

    struct report_set *reports = choose_reports(flags);
    struct statistics statistics;
    struct profile *profile;
    int status = report_set_start(reports, &options, &profile);
    bool has_statistics = flags->verbosity && flags->last_mode && !flags->given['T'];

    statistics_begin(&statistics, profile, (char)(has_statistics ? flags->last_mode : ' '));
    if (!status)
        status = flags->given['R'] && !flags->given['T'] ? read_log(flags, print_stream, profile)
                                                         : live_run(flags, print_stream, profile);

    /* What was read before any damage or failure is still worth its report. */
    if (!status || profile->quality.recorded) {
        int written = report_set_finish(reports);

        status = status ? status : written;
        report_losses(profile);
        if (has_statistics)
            statistics_write(&statistics, print_stream, flags->verbosity);
    }
    report_set_free(reports);
    return status;
}

static int obey(struct pmcstat_flags *flags, struct error *error)
{
    struct output print_stream, map;

    if (flags->values['R'])
        ledger_add_input(&flags->files, flags->values['R']);

    if (!output_open(&print_stream, print_path(flags), &flags->files, error))
        return error->status;

    int status = pmcstat_has(flags, "Lu")                 ? list_events(flags, &print_stream)
                 : flags->given['R'] && !flags->last_mode ? read_log(flags, &print_stream, NULL)
                                                          : analyse(flags, &print_stream);

    if (flags->given['M'] && !flags->given['g']) {
        output_flush(&print_stream);
        output_open(&map, report_path(flags, flags->values['M']), &flags->files, error);
        output_text(&map, "MAP:\n");
        output_close(&map);
    }
    output_close(&print_stream);
    return status;
}

static int pmcstat(int argc, char **argv, struct error *error)
{
    struct pmcstat_flags flags = {.request.link.files = &flags.files, .error = error};
    int status = pmcstat_parse(&flags, argc, argv, error) ? obey(&flags, error) : 0;

    pmcstat_flags_free(&flags);
    return as_pmcstat(status ? status : error->status);
}

static const struct command pmcstat_command = {
    .name = "pmcstat",
    .operands = "FLAGS [TARGET [ARGS]]",
    .summary = "FreeBSD's pmcstat(8), with its flags and layouts",
    .description =
        "Reading a log: -R LOG alone prints it. -G FILE: callers. -F FILE: callgrind. -g [-D DIR] "
        "[-M FILE]: gprof. "
        "-m FILE, -a FILE: each sample. -T: top. With them: -z DEPTH, -c CPUS, -i TID, -r ROOT, -k "
        "DIR, -A, -I, "
        "-f threshold=N, -f skiplink=1, -w SECONDS, -o FILE, -q, -v.\n"
        "Measuring: -S and -s EVENT sample and count on every CPU; -P and -p EVENT do so for the "
        "processes of -t SPEC. "
        "With them: -n PERIOD, -C, -N, -U, -d, -E, -W, -l SECONDS, -O LOG. -L and -u TEXT list "
        "events. "
        "TARGET is booted as by pmckit run, whose long options apply; --target names a live one.",
    .examples = "pmcstat -R boot.pmclog -G -\npmcstat --pmu skylake -S cpu_clk_unhalted.core -l 10 "
                "-G out app.efi",
    .run_unparsed = pmcstat,
};
REGISTER_COMMAND(pmcstat_command);
