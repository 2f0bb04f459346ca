/* The limits of host/report/gate.h as options. Start from QUALITY_LIMITS_DEFAULT. */
#ifndef HOST_COMMANDS_COMMON_QUALITY_OPTIONS_H
#define HOST_COMMANDS_COMMON_QUALITY_OPTIONS_H

#include "host/cli/options.h"
#include "host/report/gate.h"

/* Fills a struct quality_limits. */
extern const struct option_group quality_options;

#endif
