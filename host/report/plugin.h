/* A plugin makes one kind of report from the profile. It registers itself with REGISTER_PLUGIN. */
#ifndef HOST_REPORT_PLUGIN_H
#define HOST_REPORT_PLUGIN_H

#include "host/profile/profile.h"
#include "host/util/error.h"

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
    const struct profile *profile;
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
    bool shows_ending; /* else the format has no place for it, and it goes to standard error */
    bool binary;       /* its output is refused on a terminal */
    size_t state_size;

    /* Before the first record. A failure goes into the report's error. */
    bool (*init)(struct report *report);

    /* For each sample that passed the filter, in the order of the log. */
    void (*process)(struct report *report, const struct profile_sample *sample);

    /* After the last record. Fails as init does; the runner checks for write errors. */
    bool (*write)(struct report *report);

    /* Frees what the state points to. Always called, even if init never was. */
    void (*shutdown)(struct report *report);
};

#define REGISTER_PLUGIN(plugin_name)                                                               \
    static const struct plugin *const plugin_name##_entry                                          \
        __attribute__((used, section("pmckit_plugins"))) = &(plugin_name)

#endif
