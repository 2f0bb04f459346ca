#include "host/target/qemu/kvm.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/kvm.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PAGE = 4096,
    HLT = 0xF4
};

/* Runs a HLT at the reset vector. */
static bool runs_one_instruction(int kvm)
{
    uint8_t *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int machine = ioctl(kvm, KVM_CREATE_VM, 0);
    struct kvm_userspace_memory_region region = {0, 0, 0xFFFFF000, PAGE, (uintptr_t)page};

    if (page == MAP_FAILED || machine < 0)
        return false;
    page[PAGE - 16] = HLT;
    ioctl(machine, KVM_SET_TSS_ADDR, 0xFEFFD000);
    ioctl(machine, KVM_SET_USER_MEMORY_REGION, &region);

    int cpu = ioctl(machine, KVM_CREATE_VCPU, 0);
    const struct kvm_run *run = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, cpu, 0);

    return run != MAP_FAILED && ioctl(cpu, KVM_RUN, 0) == 0 && run->exit_reason == KVM_EXIT_HLT;
}

/* In a child under a time limit, since a broken nested KVM can hang. */
static bool can_run_a_guest(int kvm)
{
    pid_t child = fork();
    int status = 1;

    if (!child) {
        alarm(2);
        _exit(!runs_one_instruction(kvm));
    }
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static bool pmu_is_switched_off(void)
{
    FILE *file = fopen("/sys/module/kvm/parameters/enable_pmu", "re");
    int setting = file ? fgetc(file) : 'Y';

    if (file)
        fclose(file);
    return setting == 'N' || setting == '0';
}

const char *kvm_obstacle(void)
{
    int kvm = open("/dev/kvm", O_RDWR | O_CLOEXEC);

    if (kvm < 0)
        return errno == EACCES || errno == EPERM ? "you may not open /dev/kvm; join the kvm group"
                                                 : "this machine has no /dev/kvm";

    const char *obstacle = NULL;

    if (access("/sys/bus/event_source/devices/cpu_core", F_OK) == 0)
        obstacle = "KVM offers no PMU on hybrid Intel CPUs";
    else if (access("/sys/bus/event_source/devices/cpu", F_OK) != 0)
        obstacle = "this machine has no PMU of its own to share, as is usual in a cloud";
    else if (pmu_is_switched_off())
        obstacle = "KVM's PMU is off; load the kvm module with enable_pmu=Y";
    else if (!can_run_a_guest(kvm))
        obstacle = "/dev/kvm opens, but cannot run a guest";
    close(kvm);
    return obstacle;
}
