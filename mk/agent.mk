# The agent: as a UEFI launcher, a resident driver and its option ROM, and a library.

NO_SERIAL := agent/machine/no_serial.c
AGENT_CORE := $(filter-out $(NO_SERIAL),$(call sources,arch drivers format $(addprefix agent/,core log link machine)))
UEFI_ENTRIES := $(addprefix agent/uefi/,launcher.c selftest.c driver.c shell_command.c)
UEFI_PORT := $(filter-out $(UEFI_ENTRIES),$(wildcard agent/uefi/*.c))

PRODUCTS += $(addprefix $(LIB)/,pmckit.efi pmckit-driver.efi pmckit-driver.rom libpmckit.a \
	libpmckit-noserial.a pmckit.ld)

# Only the path that every sample takes is built for speed.
AGENT_HOT := agent/machine/handler.c drivers/pmu/counting.c drivers/timer/hpet.c format/code_identity.c \
	$(addprefix arch/x86_64/unwind/,unwind.c plain_frames.c)
AGENT_COLD := $(filter-out $(AGENT_HOT),$(call sources,agent arch drivers format))
$(foreach flavour,efi library,$(call objects,$(flavour),$(AGENT_COLD))): OPTIMIZE := -Os

$(BUILD)/libagent.a: $(call objects,efi,$(AGENT_CORE) $(UEFI_PORT))
	$(Q)rm -f $@ && $(AR) qcs $@ $^

LAUNCHER_INPUTS := $(call objects,efi,agent/uefi/launcher.c agent/uefi/selftest.c) $(BUILD)/libagent.a
DRIVER_INPUTS := $(call objects,efi,agent/uefi/driver.c agent/uefi/shell_command.c) $(BUILD)/libagent.a

$(LIB)/pmckit.so: $(LAUNCHER_INPUTS)
$(LIB)/pmckit-driver.so: $(DRIVER_INPUTS)
%/pmckit-driver.efi: EFI_TARGET := efi-bsdrv-x86_64

# For a driver in a firmware volume, which has neither a command line nor a file to read.
$(BUILD)/obj/efi/agent/uefi/driver.o: FLAGS_efi += -DPMCKIT_BUILT_IN_OPTIONS='"$(DRIVER_OPTIONS)"'

# One object with only what the API reaches, in which every name but the API's is local.
FLAGS_library := $(FREESTANDING_FLAGS) -ffunction-sections -fdata-sections -fno-asynchronous-unwind-tables
$(eval $(call flavour,library))

API_NAMES := $(shell grep -oP '^[a-z][a-z ]*[ *]\Kpmckit_\w+(?=\x28)' include/pmckit.h)

LIBRARY_SOURCES := $(AGENT_CORE) $(wildcard agent/baremetal/*.c)

$(BUILD)/pmckit.o: $(call objects,library,$(LIBRARY_SOURCES))
$(BUILD)/pmckit-noserial.o: $(call objects,library,$(LIBRARY_SOURCES:agent/machine/serial.c=$(NO_SERIAL)))
$(BUILD)/pmckit.o $(BUILD)/pmckit-noserial.o: linker/library.ld $$(call flags,LD OBJCOPY API_NAMES)
	$(Q)$(LD) -r --gc-sections $(API_NAMES:%=-u %) -T linker/library.ld -o $@ $(filter %.o,$^)
	$(Q)$(OBJCOPY) $(API_NAMES:%=--keep-global-symbol=%) $@
	@$(save_flags)

$(LIB)/lib%.a: $(BUILD)/%.o
	@mkdir -p $(@D)
	$(Q)rm -f $@ && $(AR) qcs $@ $^

$(LIB)/pmckit.ld: linker/pmckit.ld
	@mkdir -p $(@D)
	$(Q)cp $< $@
