/* What the files of the model share. These numbers come from the manuals, not from the driver. */
#ifndef VPMU_MODEL_REGISTERS_H
#define VPMU_MODEL_REGISTERS_H

#include "vpmu/model/pmu.h"

#define BIT(n) (UINT64_C(1) << (n))

#define EVTSEL_USER      BIT(16)
#define EVTSEL_KERNEL    BIT(17)
#define EVTSEL_INTERRUPT BIT(20)
#define EVTSEL_ANY       BIT(21)
#define EVTSEL_ON        BIT(22)

#define LVT_MASK       0x10000u
#define LVT_NMI        0x400u
#define SVR_APIC_ON    0x100u
#define CAN_FREEZE_SMM BIT(12)
#define CAN_WRITE_WIDE BIT(13)

static inline bool is_intel(const struct vpmu *pmu)
{
    return pmu->config.profile->vendor == VPMU_INTEL;
}

static inline bool has_switch(const struct vpmu *pmu, enum vpmu_switch which)
{
    return pmu->config.switches & which;
}

static inline bool has_trait(const struct vpmu *pmu, enum vpmu_trait trait)
{
    return pmu->config.profile->traits & trait;
}

static inline uint64_t width_mask(const struct vpmu *pmu, unsigned number)
{
    return BIT(number >= VPMU_FIXED ? pmu->fixed_width : pmu->general_width) - 1;
}

/* Works out again what each counter counts. Call it after any control changes. */
void vpmu_update(struct vpmu *pmu);

void vpmu_violate(struct vpmu *pmu, const char *what);

#endif
