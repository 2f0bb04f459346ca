/* Boots a target in QEMU. Commands reach this through target_open() in host/target/target.h. */
#ifndef HOST_TARGET_QEMU_BOOT_H
#define HOST_TARGET_QEMU_BOOT_H

#include "host/target/request.h"

/* NULL if something that the boot needs is missing. The feed's log ends with how the run ended. */
struct feed *boot_target(const struct target_request *request, struct error *error);

#endif
