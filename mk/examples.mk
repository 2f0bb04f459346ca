# The examples, and `make demo`.

UEFI_EXAMPLE := $(BUILD)/examples/primes.efi
$(UEFI_EXAMPLE:.efi=.so): $(BUILD)/obj/efi/examples/uefi/primes.o
TEST_INPUTS += $(UEFI_EXAMPLE)
BENCH_INPUTS += $(UEFI_EXAMPLE)

.PHONY: demo
demo: packages-demo ## Install missing packages, then profile the UEFI example on the emulated PMU
	@$(MAKE) $(SUBMAKE_FLAGS) all $(UEFI_EXAMPLE)
	$(BUILD)/pmckit run --pmu skylake --timeout 300 -o $(BUILD)/demo.pmclog $(UEFI_EXAMPLE)

# Set NEWLIB or PICOLIBC to a prefix with include/ and lib/ to use a build of your own.
NEWLIB ?= $(DOWNLOADS)/libc/newlib
PICOLIBC ?= $(DOWNLOADS)/libc/picolibc
PACKAGES_test += make meson ninja-build dpkg-dev xz-utils

$(DOWNLOADS)/libc/newlib: | $(DOWNLOADS)/debs/newlib-source
	@JOBS=$(JOBS) scripts/build-libc.sh newlib $| $@

$(DOWNLOADS)/libc/picolibc: | $(DOWNLOADS)/sources/picolibc
	@JOBS=$(JOBS) scripts/build-libc.sh picolibc $| $@

KERNEL_INPUTS := $(wildcard examples/unikernel/*) $(LIB)/libpmckit.a $(LIB)/pmckit.ld
KERNEL_MAKE = $(MAKE) -s --always-make -f examples/unikernel/Makefile OUTPUT=$@ LIBC=$| PMCKIT_CFLAGS=-Iinclude \
	PMCKIT_LIBS="$(LIB)/libpmckit.a $(LIB)/pmckit.ld"

$(BUILD)/examples/kernel-newlib.elf: $(KERNEL_INPUTS) $$(call flags,CC NEWLIB) | $(NEWLIB)
	@mkdir -p $(@D)
	+$(Q)$(KERNEL_MAKE)
	@$(save_flags)

$(BUILD)/examples/kernel-picolibc.elf: $(KERNEL_INPUTS) $$(call flags,CC PICOLIBC) | $(PICOLIBC)
	@mkdir -p $(@D)
	+$(Q)$(KERNEL_MAKE)
	@$(save_flags)

$(BUILD)/examples/kernel-multiboot.elf: $(KERNEL_INPUTS) $$(call flags,CC PICOLIBC) | $(PICOLIBC)
	@mkdir -p $(@D)
	+$(Q)$(KERNEL_MAKE) EXTRA_FLAGS=-DMULTIBOOT
	@$(save_flags)

KERNELS := $(patsubst %,$(BUILD)/examples/kernel-%.elf,newlib picolibc multiboot)
TEST_INPUTS += $(KERNELS)

.PHONY: examples
examples: packages-test ## Build the examples, the kernel against both newlib and picolibc
	@$(MAKE) $(SUBMAKE_FLAGS) $(UEFI_EXAMPLE) $(KERNELS)

# The tests' own kernel has no libc. It is position-independent, in the higher half, with the red zone on.
HIGH_HALF := 0xFFFFFFFF80000000
$(BUILD)/lint/tests/qemu/kernel/%: LINT_FLAGS = $(FLAGS_efi) -Iexamples/unikernel -DKERNEL_OFFSET=$(HIGH_HALF)
TEST_KERNEL := $(BUILD)/tests/kernel.elf
$(TEST_KERNEL): $(wildcard tests/qemu/kernel/*) $(KERNEL_INPUTS) $$(call flags,CC HIGH_HALF)
	@mkdir -p $(@D)
	$(Q)$(CC) -O2 -g -fpie -ffreestanding -fno-stack-protector -fno-exceptions -Iinclude -Iexamples/unikernel \
		-DKERNEL_OFFSET=$(HIGH_HALF) -static -no-pie -nostdlib -T examples/unikernel/kernel.ld \
		-Wl,--defsym=kernel_offset=$(HIGH_HALF),--build-id=none,-z,noexecstack,--no-warn-rwx-segments \
		-o $@ $(wildcard tests/qemu/kernel/*) examples/unikernel/boot.S examples/unikernel/machine.c \
		$(LIB)/libpmckit.a $(LIB)/pmckit.ld
	@$(save_flags)
TEST_INPUTS += $(TEST_KERNEL)
BENCH_INPUTS += $(TEST_KERNEL)

$(BUILD)/tests/guests/linked.so: $(BUILD)/obj/efi/tests/qemu/guests/linked.o $(LIB)/libpmckit.a
