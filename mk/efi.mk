# UEFI images, through GNU-EFI. List the objects of X.so; X.efi and X.rom follow from it.

PACKAGES_build += gnu-efi

EFI_INCLUDE ?= /usr/include/efi
EFI_CRT0 ?= $(firstword $(wildcard $(addsuffix /crt0-efi-x86_64.o,/usr/lib/x86_64-linux-gnu /usr/lib /usr/lib64)))
EFI_LIBDIR = $(dir $(EFI_CRT0))

FLAGS_efi := $(FREESTANDING_FLAGS) -fshort-wchar -DGNU_EFI_USE_MS_ABI \
	-isystem $(EFI_INCLUDE) -isystem $(EFI_INCLUDE)/x86_64
$(eval $(call flavour,efi))

# Set this to efi-bsdrv-x86_64 or efi-rtdrv-x86_64 for a driver.
EFI_TARGET := efi-app-x86_64

# The examples and the tests' guests are ordinary GNU-EFI programs.
EFI_START = $(EFI_CRT0)
EFI_LIBS := -lefi -lgnuefi

# The kit's own images leave libefi out. Its memcpy and memset would clash with the agent's, which
# an NMI can trust. Newer startup code reaches efi_main through libefi, so a copy goes straight there.
KIT_IMAGES := %/pmckit.so %/pmckit-driver.so %/vpmu/uefi.so
$(KIT_IMAGES): EFI_START = $(BUILD)/obj/crt0.o
$(KIT_IMAGES): EFI_LIBS := -lgnuefi

$(BUILD)/obj/crt0.o: $(EFI_CRT0) $$(call flags,OBJCOPY EFI_CRT0)
	@mkdir -p $(@D)
	$(Q)$(OBJCOPY) --redefine-sym _entry=efi_main $(EFI_CRT0) $@
	@$(save_flags)

$(BUILD)/%.so: $$(EFI_START) $$(call flags,LD EFI_LINK_FLAGS EFI_START EFI_LIBS)
	@mkdir -p $(@D)
	$(Q)$(LD) -shared -Bsymbolic -z nocombreloc -z noexecstack --no-undefined $(EFI_LINK_FLAGS) \
		-T $(EFI_LIBDIR)elf_x86_64_efi.lds -o $@ $(filter %.o %.a,$^) -L$(EFI_LIBDIR) $(EFI_LIBS)
	@$(save_flags)

$(BUILD)/%.efi: $(BUILD)/%.so $$(call flags,OBJCOPY EFI_TARGET)
	$(Q)$(OBJCOPY) -j .text -j .sdata -j .data -j .rodata -j .dynamic -j .dynsym -j '.rela*' \
		-j .reloc --output-target $(EFI_TARGET) $< $@
	@$(save_flags)

$(BUILD)/%.rom: $(BUILD)/%.efi linker/option_rom.S
	$(Q)$(CC) -c -DDRIVER='"$<"' -o $@.o linker/option_rom.S
	$(Q)$(OBJCOPY) -O binary -j .rom $@.o $@ && rm $@.o
