/* How a run ended: in words for users, and whether its profile is that of a good run. */
#ifndef HOST_LOG_ENDING_H
#define HOST_LOG_ENDING_H

#include "format/extension.h"

/* Follows the name of a target or a log: "app.efi: crashed with #GP (vector 13) at 0x7e0001a4". */
struct ending_text {
    char text[320];
};

/*
 * `version` is that of the log's writer record. `place` names the code at a crash's address, or is
 * NULL. A reason of 0 stands for a log with no exit record.
 */
struct ending_text ending_describe(const struct extension_exit *exit, unsigned version,
                                   const char *place);

/* One word for scripts: "returned", "powered-off", "crashed" and so on, or "unknown". */
const char *ending_keyword(const struct extension_exit *exit, unsigned version);

/*
 * Whether the run is known to have failed. Any status but 0 is a failure, an EFI warning too. So is
 * a reason that this version does not know. A log with no exit record is not known to have failed.
 */
bool ending_is_bad(const struct extension_exit *exit);

#endif
