#ifndef HOST_TARGET_QEMU_KVM_H
#define HOST_TARGET_QEMU_KVM_H

/* What keeps KVM from giving a guest a PMU on this machine, or NULL if nothing does. */
const char *kvm_obstacle(void);

#endif
