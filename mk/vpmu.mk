# The emulated PMU: the shim, and the option ROMs that enter it.

PRODUCTS += $(addprefix $(LIB)/,vpmu.bin vpmu-uefi.rom vpmu-bios.rom)

$(BUILD)/vpmu/shim.elf: linker/shim.ld \
	$(call objects,efi,$(call sources,vpmu/shim vpmu/model) arch/x86_64/memory.S) $$(call flags,LD)
	@mkdir -p $(@D)
	$(Q)$(LD) -static -z noexecstack --no-warn-rwx-segments -e 0 -T $< -o $@ $(filter %.o,$^)
	@$(save_flags)

$(LIB)/vpmu.bin: $(BUILD)/vpmu/shim.elf
	@mkdir -p $(@D)
	$(Q)$(OBJCOPY) -O binary -j .text $< $@

$(BUILD)/vpmu/uefi.so: $(call objects,efi,vpmu/rom/uefi.c)
$(BUILD)/vpmu/uefi.efi: EFI_TARGET := efi-bsdrv-x86_64

$(LIB)/vpmu-uefi.rom: $(BUILD)/vpmu/uefi.rom
	@mkdir -p $(@D)
	$(Q)cp $< $@

$(LIB)/vpmu-bios.rom: $(call objects,efi,vpmu/rom/bios.S)
	@mkdir -p $(@D)
	$(Q)$(OBJCOPY) -O binary -j .rom $< $@ && scripts/seal-rom.sh $@
