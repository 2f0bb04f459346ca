# UEFI images, through GNU-EFI. List the objects of X.so; X.efi and X.rom follow from it.

PACKAGES_build += gnu-efi

EFI_INCLUDE ?= /usr/include/efi
EFI_CRT0 ?= $(firstword $(wildcard /usr/lib/crt0-efi-x86_64.o /usr/lib64/crt0-efi-x86_64.o))
EFI_LIBDIR = $(dir $(EFI_CRT0))

FLAGS_efi := $(FREESTANDING_FLAGS) -fshort-wchar -DGNU_EFI_USE_MS_ABI \
	-isystem $(EFI_INCLUDE) -isystem $(EFI_INCLUDE)/x86_64
$(eval $(call flavour,efi))

# Set this to efi-bsdrv-x86_64 or efi-rtdrv-x86_64 for a driver.
EFI_TARGET := efi-app-x86_64

$(BUILD)/%.so: $$(call flags,LD EFI_LINK_FLAGS EFI_CRT0)
	@mkdir -p $(@D)
	$(Q)$(LD) -shared -Bsymbolic -z nocombreloc -z noexecstack --no-undefined $(EFI_LINK_FLAGS) \
		-T $(EFI_LIBDIR)elf_x86_64_efi.lds -o $@ $(EFI_CRT0) $(filter %.o %.a,$^) \
		-L$(EFI_LIBDIR) -lefi -lgnuefi
	@$(save_flags)

$(BUILD)/%.efi: $(BUILD)/%.so $$(call flags,OBJCOPY EFI_TARGET)
	$(Q)$(OBJCOPY) -j .text -j .sdata -j .data -j .rodata -j .dynamic -j .dynsym -j '.rela*' \
		-j .reloc --target $(EFI_TARGET) $< $@
	@$(save_flags)

$(BUILD)/%.rom: $(BUILD)/%.efi linker/option_rom.S
	$(Q)$(CC) -c -DDRIVER='"$<"' -o $@.o linker/option_rom.S
	$(Q)$(OBJCOPY) -O binary -j .rom $@.o $@ && rm $@.o
