# Debian packages. Other files in mk/ add what their part needs to these lists.

PACKAGES_build += gcc libc6-dev binutils pkg-config
PACKAGES_run += qemu-system-x86 ovmf
PACKAGES_test += bats libcmocka-dev qemu-utils
PACKAGES_full += debootstrap debian-archive-keyring git
PACKAGES_lint += clang-format clang-tidy shellcheck

NEEDS_demo = $(PACKAGES_build) $(PACKAGES_run)
NEEDS_test = $(NEEDS_demo) $(PACKAGES_test)
NEEDS_full = $(NEEDS_test) $(PACKAGES_full)
NEEDS_bench = $(NEEDS_test) $(PACKAGES_bench)
NEEDS_lint = $(NEEDS_test) $(PACKAGES_lint)

packages-%:
	@scripts/install-packages.sh $(sort $(NEEDS_$*))

# Boot loaders and kernels are unpacked and never installed: their scripts would change how the
# machine boots. Depend on $(DOWNLOADS)/debs/PACKAGE to get one.
DOWNLOADS ?= $(BUILD)/downloads
$(DOWNLOADS)/debs/%:
	@scripts/unpack-package.sh $* $@
