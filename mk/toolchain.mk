# Compilers and flags. One source file can be built in several flavours, each in its own folder.

OBJCOPY ?= objcopy
CFLAGS ?= -O2 -g
JOBS ?= $(shell nproc)
Q := $(if $(V),,@)

# A sub-make, for targets that must install packages before anything is built.
SUBMAKE_FLAGS = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS))

# What `make` builds for the target goes here, and is installed as PREFIX/lib/pmckit.
LIB := $(BUILD)/lib/pmckit

WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
COMMON_FLAGS := -std=gnu11 -I. -Iinclude $(WARNINGS) -DPMCKIT_VERSION='"$(VERSION)"' \
	-ffile-prefix-map=$(CURDIR)=.

# Ring-0 code runs inside NMIs, so it may touch no vector register and needs no run-time support.
FREESTANDING_FLAGS := $(COMMON_FLAGS) -O2 -g -ffreestanding -fpie -mno-red-zone \
	-mgeneral-regs-only -fno-stack-protector -fcf-protection=none -fno-strict-aliasing \
	-fvisibility=hidden
# Nothing fills in a GOT for the shim, and clang would reach variables through one.
FREESTANDING_FLAGS += $(if $(findstring clang,$(CC)),-fdirect-access-external-data)

# $(call sources,FOLDERS): the C and assembly files below them.
sources = $(sort $(shell find $(1) -name '*.c' -o -name '*.S' 2>/dev/null))

# $(call objects,FLAVOUR,SOURCES)
objects = $(patsubst %,$(BUILD)/obj/$(1)/%.o,$(basename $(2)))

# $(eval $(call flavour,NAME)): compile into build/obj/NAME with the flags in FLAGS_NAME.
define flavour
$$(BUILD)/obj/$(1)/%.o: %.c $$$$(call flags,CC FLAGS_$(1) OPTIMIZE)
	@mkdir -p $$(@D)
	$$(Q)$$(CC) $$(FLAGS_$(1)) $$(OPTIMIZE) -MMD -MP -c -o $$@ $$<
	@$$(save_flags)
$$(BUILD)/obj/$(1)/%.o: %.S $$$$(call flags,CC FLAGS_$(1) OPTIMIZE)
	@mkdir -p $$(@D)
	$$(Q)$$(CC) $$(FLAGS_$(1)) -Wa,--noexecstack -MMD -MP -c -o $$@ $$<
	@$$(save_flags)
endef
