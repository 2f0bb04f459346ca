/* Option groups shared by the commands that reach a target. */
#ifndef HOST_COMMANDS_COMMON_TARGET_OPTIONS_H
#define HOST_COMMANDS_COMMON_TARGET_OPTIONS_H

#include "host/cli/options.h"
#include "host/target/target.h"

/* All of these fill a struct target_request. */
extern const struct option_group sampling_group;    /* -e, --count, -n, -F, --agent */
extern const struct option_group counting_group;    /* -e, which counts here; --agent */
extern const struct option_group boot_group;        /* --pmu, --disk, --cpus, --timeout... */
extern const struct option_group link_group;        /* --baud, --save-wire */
extern const struct option_group duration_group;    /* --duration */
extern const struct option_group target_name_group; /* --target, where no operand names one */

#endif
