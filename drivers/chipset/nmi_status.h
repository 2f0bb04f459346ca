/* The PC's chipset sends an NMI for a bus or memory error, and shows that in a status port. */
#ifndef DRIVERS_CHIPSET_NMI_STATUS_H
#define DRIVERS_CHIPSET_NMI_STATUS_H

#include "arch/x86_64/hw.h"

enum {
    NMI_STATUS_PORT = 0x61,
    NMI_STATUS_ERRORS = 0xC0,
};

static inline bool chipset_has_error(void)
{
    const uint8_t status = hw_in8(NMI_STATUS_PORT);

    /* A port that is not there reads as all ones. */
    return status != UINT8_MAX && (status & NMI_STATUS_ERRORS);
}

#endif
