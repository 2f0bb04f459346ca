/* Option groups shared by the commands that build a profile. */
#ifndef HOST_COMMANDS_COMMON_PROFILE_OPTIONS_H
#define HOST_COMMANDS_COMMON_PROFILE_OPTIONS_H

#include "host/cli/options.h"
#include "host/profile/profile.h"

struct profile_settings {
    struct word_list symbols;
    const char *root;
    bool no_inline;
    struct word_list filters[FILTER_KINDS];
    bool exclude;
    uint64_t run;
};

/* All of these fill a struct profile_settings. */
extern const struct option_group symbols_group; /* --symbols, --no-inline, --root */
extern const struct option_group filter_group;  /* -T, -P, -t, -p, -e, --cpu, --image, --time, -x */

/* The same, without the letters that the commands which sample use for other things. */
extern const struct option_group live_filter_group;

extern const struct option_group run_choice_group; /* --run */

/* Fails if a filter is malformed or a symbol path is missing. The arguments must outlive `options`.
 */
bool profile_options_from(struct profile_options *options, const struct profile_settings *settings,
                          struct file_ledger *files, struct error *error);

#endif
