/*
 * A plugin makes one kind of report from the profile. It registers itself with REGISTER_PLUGIN.
 * A report set runs any number of plugins over one pass of the records:
 *
 *     report_set_new, report_set_add..., report_set_start,
 *     profile_read_log... (or profile_begin_log and profile_add_record...), report_set_finish
 */
#ifndef HOST_REPORT_PLUGIN_H
#define HOST_REPORT_PLUGIN_H

#include "host/profile/profile.h"

struct output;

/* Settings shared by the reports of one run. Zero is the default for each. */
struct report_options {
    const char *function; /* --function: the one to annotate */
    const char *title;    /* --title */
    size_t max_depth;     /* --depth, -z: frames used from each sample; 0 for all */
    size_t max_rows;      /* --top: rows in a table; 0 lets the plugin choose */
    bool brief;           /* the short report that ends `pmckit run` */
    bool pmcstat;         /* keep to its conventions: no inlined frames, and addresses for names */
    const char *map_path; /* -M: where the gprof plugin lists its files, or NULL */
    bool split_cpus;      /* --split-cpus: report each CPU apart */
    bool by_address;      /* -A: a sampled PC is its own entry, shown as an address */
    bool by_offset;       /* -I: the same, shown as name+offset */
};

struct report {
    const struct plugin *plugin;
    const struct report_options *options;
    struct profile *profile;
    const char *path;   /* where it goes; "-" is standard output */
    struct output *out; /* open on `path`, unless the plugin writes a folder */
    struct error *error;
    void *state; /* the plugin's state_size bytes, zero at first */
};

/* Only `format`, `summary` and `write` are required. */
struct plugin {
    const char *format;  /* the name for --format */
    const char *summary; /* a few words, for --help */
    unsigned detail;     /* enum profile_detail: what it needs the profile to keep */
    bool writes_folder;
    bool binary; /* its output is refused on a terminal */
    size_t state_size;

    /* Before the first record. Returns 0, or an exit status after a message. */
    int (*init)(struct report *report);

    /* For each sample that passed the filter, in the order of the log. */
    void (*process)(struct report *report, const struct profile_sample *sample);

    /* After the last record. Returns as init does; the runner checks for write errors. */
    int (*write)(struct report *report);

    /* Frees what the state points to. Always called, even if init never was. */
    void (*shutdown)(struct report *report);
};

#define REGISTER_PLUGIN(plugin_name)                                                               \
    static const struct plugin *const plugin_name##_entry                                          \
        __attribute__((used, section("pmckit_plugins"))) = &(plugin_name)

/* NULL, after a message that lists the formats, if there is no such plugin. */
const struct plugin *plugin_find(const char *format);

/* The plugins in the order of their names; NULL past the last. */
const struct plugin *plugin_at(size_t index);

struct report_set;

/* `options` must outlive the set. */
struct report_set *report_set_new(const struct report_options *options, struct error *error);
void report_set_add(struct report_set *set, const struct plugin *plugin, const char *path);

/*
 * Makes the profile, with the detail that the plugins need added to `options`, and starts each
 * plugin. Returns 0 or an exit status.
 */
int report_set_start(struct report_set *set, const struct profile_options *options,
                     struct profile **profile);

/* Writes every report, even if one fails. Returns 0 or the first failure's exit status. */
int report_set_finish(struct report_set *set);

/* Frees the set and its profile. */
void report_set_free(struct report_set *set);

#endif
