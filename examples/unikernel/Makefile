# Builds kernel.elf against an installed pmckit:
#
#     make LIBC=PREFIX    where PREFIX holds include/ and lib/ of newlib or picolibc for x86_64-elf

HERE := $(dir $(lastword $(MAKEFILE_LIST)))
OUTPUT ?= kernel.elf
PMCKIT_CFLAGS ?= $(shell pkg-config --cflags pmckit)
PMCKIT_LIBS ?= $(shell pkg-config --libs pmckit)

$(OUTPUT): $(wildcard $(HERE)*.[chS] $(HERE)*.ld) $(filter %.a,$(PMCKIT_LIBS))
	$(if $(LIBC),,$(error Set LIBC to the prefix of newlib or picolibc))
	$(CC) -O2 -g -fno-builtin -fno-pie -fno-stack-protector -nostdinc $(EXTRA_FLAGS) \
		-isystem $(shell $(CC) -print-file-name=include) -isystem $(LIBC)/include $(PMCKIT_CFLAGS) \
		-static -no-pie -nostdlib -Wl,--build-id=none,-z,noexecstack,--no-warn-rwx-segments \
		-T $(HERE)kernel.ld -o $@ $(filter %.c %.S,$^) $(PMCKIT_LIBS) -L$(LIBC)/lib -lc -lgcc
