/*
 * Finds plugins, and runs any number of them over one pass of the records:
 *
 *     report_set_new, report_set_add..., report_set_start,
 *     profile_read_log... (or profile_begin_log and profile_add_record...), report_set_finish
 */
#ifndef HOST_REPORT_RUNNER_H
#define HOST_REPORT_RUNNER_H

#include "host/report/plugin.h"

/* NULL if there is no such plugin. */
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
