# Real firmware and boot loaders with symbols, and the workloads that run on them.

# EDK2's own build needs Python; pmckit's does not.
EDK2_PACKAGES := dpkg-dev g++ nasm acpica-tools uuid-dev python3 python3-setuptools
PACKAGES_full += $(EDK2_PACKAGES)
PACKAGES_bench += $(EDK2_PACKAGES)

# Depend on $(DOWNLOADS)/sources/PACKAGE to get a Debian source package.
$(DOWNLOADS)/sources/%:
	@scripts/unpack-source.sh $* $@

# FV/OVMF.fd is the firmware; X64/ holds Shell.efi and a .debug file for every module.
OVMF_BUILD := $(DOWNLOADS)/ovmf/Build/OvmfX64/RELEASE_GCC5
OVMF_FIRMWARE := $(OVMF_BUILD)/FV/OVMF.fd
$(OVMF_FIRMWARE): | $(DOWNLOADS)/sources/edk2
	@JOBS=$(JOBS) scripts/build-ovmf.sh $| $(DOWNLOADS)/ovmf

# Disks for `pmckit run --disk`. GRUB's symbols are in $(GRUB_SYMBOLS), the Shell's in $(OVMF_BUILD).
PACKAGES_test += grub-common mtools
WORKLOADS := $(BUILD)/workloads
GRUB_MODULES := $(DOWNLOADS)/debs/grub-efi-amd64-bin/usr/lib/grub/x86_64-efi
GRUB_SYMBOLS := $(DOWNLOADS)/debs/grub-efi-amd64-dbg/usr/lib/grub/x86_64-efi
GRUB_PACKAGES := $(DOWNLOADS)/debs/grub-efi-amd64-bin $(DOWNLOADS)/debs/grub-efi-amd64-dbg

$(WORKLOADS)/grub.img: scripts/make-workload.sh | $(GRUB_PACKAGES)
	$(Q)$< grub $@ $(GRUB_MODULES)

$(WORKLOADS)/grub-long.img: scripts/make-workload.sh | $(GRUB_PACKAGES)
	$(Q)ROUNDS=6 $< grub $@ $(GRUB_MODULES)

$(WORKLOADS)/shim.img: scripts/make-workload.sh | $(GRUB_PACKAGES) $(DOWNLOADS)/debs/shim-unsigned
	$(Q)LINES_HASHED=200000 $< shim $@ $(GRUB_MODULES) \
		$(DOWNLOADS)/debs/shim-unsigned/usr/lib/shim/shimx64.efi

$(WORKLOADS)/shell.img: scripts/make-workload.sh | $(OVMF_FIRMWARE)
	$(Q)$< shell $@ $(OVMF_BUILD)/X64/Shell.efi

TEST_INPUTS += $(WORKLOADS)/grub.img $(WORKLOADS)/shim.img
FULL_INPUTS += $(WORKLOADS)/shell.img
BENCH_INPUTS += $(WORKLOADS)/grub-long.img $(WORKLOADS)/shell.img
TEST_INPUTS += $(DOWNLOADS)/debs/systemd-boot-efi
FULL_INPUTS += $(DOWNLOADS)/debs/refind

# A build of the agent that logs a copy of each sampled stack, for tests/tools/check_stacks.
COPYING := $(BUILD)/tests/copying
FULL_INPUTS += $(COPYING)/pmckit.efi $(COPYING)/pmckit-driver.rom
$(COPYING)/%.so: EFI_LINK_FLAGS := --wrap=machine_handle_nmi
$(COPYING)/pmckit.so: $(BUILD)/obj/efi/tests/full/copies/stack_copy.o $(LAUNCHER_INPUTS)
$(COPYING)/pmckit-driver.so: $(BUILD)/obj/efi/tests/full/copies/stack_copy.o $(DRIVER_INPUTS)
