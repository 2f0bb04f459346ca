/* The guest's CPUs. */
#include "vpmu/shim/shim.h"

struct vcpu vcpus[SHIM_MAX_CPUS];
uint32_t vcpu_count;

void guest_reset_to_real_mode(struct vcpu *cpu, uint16_t segment, uint16_t offset)
{
    struct vmcb *guest = &cpu->vmcb;

    guest->es = guest->ss = guest->ds = (struct segment){0, 0x93, UINT16_MAX, 0};
    guest->cs = (struct segment){segment, 0x9B, UINT16_MAX, segment * UINT64_C(16)};
    guest->gdtr = guest->idtr = (struct segment){.limit = UINT16_MAX};
    guest->cr0 = 0x10;
    guest->cr3 = guest->cr4 = guest->rsp = guest->event = 0;
    guest->efer = EFER_SVM;
    guest->flags = 0x2;
    guest->privilege = 0;
    guest->rip = offset;
}
