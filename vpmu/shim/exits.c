/* The instructions that the shim carries out for the guest. */
#include <cpuid.h>

#include "vpmu/shim/shim.h"

#define EXTENDED       0x80000000u
#define SIGNATURE_LEAF 0x40000100u
#define HAS_PDCM       (1u << 15)
#define IS_GUEST       (1u << 31)
#define HAS_SVM        (1u << 2)
#define HAS_CORE_PMU   (1u << 23)

enum {
    INSTRUCTION_BYTES = 2 /* of each of them; TCG does not say */
};

/* The profile's PMU and identity, with the features that the emulator really has. */
static struct vpmu_cpuid identify(const struct vcpu *cpu, uint32_t leaf, uint32_t subleaf)
{
    const struct vpmu_cpuid model = vpmu_cpuid(&cpu->pmu, leaf, subleaf);
    struct vpmu_cpuid real;

    __cpuid_count(leaf, subleaf, real.eax, real.ebx, real.ecx, real.edx);
    switch (leaf) {
    case 1:
        real.eax = model.eax;
        real.ecx = (real.ecx & ~IS_GUEST) | (model.ecx & (HAS_PDCM | IS_GUEST));
        return real;
    case EXTENDED + 1:
        real.ecx = (real.ecx & ~HAS_SVM) | (model.ecx & HAS_CORE_PMU);
        return real;
    case 2:
    case 4:
    case 0xB:
    case EXTENDED + 2 ... EXTENDED + 6:
    case EXTENDED + 8:
        return real;
    case SIGNATURE_LEAF:
        real.eax = SIGNATURE_LEAF;
        __builtin_memcpy((char *)&real + 4, "pmckit vPMU ", 12);
        return real;
    default:
        return leaf >> 28 == 4 ? (struct vpmu_cpuid){0} : model;
    }
}

static uint64_t finish(struct vcpu *cpu, enum vpmu_result result, const uint64_t *value)
{
    if (result != VPMU_DONE) {
        cpu->vmcb.event =
            result == VPMU_INVALID_OPCODE ? INJECT_INVALID_OPCODE : INJECT_GENERAL_PROTECTION;
        return 0;
    }
    if (value) {
        cpu->vmcb.rax = (uint32_t)*value;
        cpu->registers[GUEST_RDX] = *value >> 32;
    }
    cpu->vmcb.rip += INSTRUCTION_BYTES;
    return 1;
}

static uint64_t access_msr(struct vcpu *cpu)
{
    const uint32_t msr = (uint32_t)cpu->registers[GUEST_RCX];
    const bool writes = cpu->vmcb.exit_info[0];
    uint64_t value = cpu->registers[GUEST_RDX] << 32 | (uint32_t)cpu->vmcb.rax;
    enum vpmu_result result =
        writes ? vpmu_write_msr(&cpu->pmu, msr, value) : vpmu_read_msr(&cpu->pmu, msr, &value);

    if (result == VPMU_NOT_MINE) {
        const uint64_t long_mode_active = cpu->vmcb.efer & 0x400;

        result = VPMU_DONE;
        if (msr == MSR_EFER && writes)
            cpu->vmcb.efer = (value & ~UINT64_C(0x400)) | long_mode_active | EFER_SVM;
        else if (msr == MSR_EFER)
            value = cpu->vmcb.efer & ~(uint64_t)EFER_SVM;
        else if (writes)
            write_msr(msr, value);
        else
            value = read_msr(msr);
    }
    return finish(cpu, result, writes ? NULL : &value);
}

uint64_t handle_exit(struct vcpu *cpu)
{
    struct vmcb *guest = &cpu->vmcb;
    const uint32_t rcx = (uint32_t)cpu->registers[GUEST_RCX];
    struct vpmu_cpuid answer;
    uint64_t value;

    switch (guest->exit_code) {
    case EXIT_CPUID:
        answer = identify(cpu, (uint32_t)guest->rax, rcx);
        cpu->registers[GUEST_RBX] = answer.ebx;
        cpu->registers[GUEST_RCX] = answer.ecx;
        value = (uint64_t)answer.edx << 32 | answer.eax;
        return finish(cpu, VPMU_DONE, &value);
    case EXIT_MSR:
        return access_msr(cpu);
    case EXIT_RDPMC:
        return finish(cpu, vpmu_rdpmc(&cpu->pmu, rcx, &value), &value);
    case EXIT_HLT:
        cpu->state = GUEST_HALTED;
        return 1;
    case EXIT_IRET:
        cpu->finishes_iret = true;
        return 0;
    case EXIT_INTERRUPT:
        cpu->takes_interrupt = true;
        return 0;
    case EXIT_NESTED_FAULT:
        apic_begin_step(cpu);
        return 0;
    case EXIT_DEBUG:
        apic_end_step(cpu);
        return 0;
    case EXIT_NMI:
        return 0;
    default:
        /* With no IDT, this is a triple fault, which the host reports. */
        __asm__ volatile("ud2");
        return 0;
    }
}
