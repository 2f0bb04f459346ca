#include "host/commands/common/quality_options.h"

const struct option_group quality_options =
    OPTION_GROUP("Failing on a bad profile",
                 OPTION_NUMBER(0, "min-samples", "N", struct quality_limits, min_samples,
                               "Fail with fewer samples than this (default 1)"),
                 OPTION_REAL(0, "max-lost", "PERCENT", struct quality_limits, max_lost,
                             "Fail if more were dropped or lost on the link (default 2)"),
                 OPTION_REAL(0, "max-unresolved", "PERCENT", struct quality_limits, max_unresolved,
                             "Fail if more have no function name (default 100)"),
                 OPTION_REAL(0, "max-cut", "PERCENT", struct quality_limits, max_cut,
                             "Fail if more have a cut stack (default 100)"),
                 OPTION_FLAG(0, "allow-unclosed", struct quality_limits, allow_unclosed,
                             "Accept a log that ends without its close record"));
