# Debian's Linux and its perf, as an outside check of the emulated PMU and as the benchmark's peer.

LINUX_PACKAGES := linux-perf cpio
PACKAGES_full += $(LINUX_PACKAGES)
PACKAGES_bench += $(LINUX_PACKAGES)

LINUX_DISK := $(BUILD)/workloads/linux/EFI/BOOT/BOOTX64.EFI
FULL_INPUTS += $(LINUX_DISK)
BENCH_INPUTS += $(LINUX_DISK)

$(DOWNLOADS)/linux:
	@scripts/unpack-package.sh "$$(apt-cache depends linux-image-cloud-amd64 | awk '/Depends/ { print $$2 }')" $@

$(LINUX_DISK): scripts/make-linux-disk.sh $(wildcard tests/full/linux/*) | $(DOWNLOADS)/linux \
		$(DOWNLOADS)/debs/busybox-static $(DOWNLOADS)/debs/grub-efi-amd64-bin
	$(Q)$< $(BUILD)/workloads/linux $(DOWNLOADS)/linux/boot/vmlinuz-* \
		$(DOWNLOADS)/debs/busybox-static/bin/busybox $(GRUB_MODULES)
