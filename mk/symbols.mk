# Real firmware and boot loaders with symbols, and the workloads that run on them.

# EDK2's own build needs Python; pmckit's does not.
EDK2_PACKAGES := dpkg-dev g++ nasm acpica-tools uuid-dev python3 python3-distutils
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
