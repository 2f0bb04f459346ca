# The unit tests that run the agent's own code on the host.

FAKE_HARDWARE := -Itests/unit/pmu/fake
FLAGS_modelled := $(FAKE_HARDWARE) $(FLAGS_checked)
$(eval $(call flavour,modelled))

$(BUILD)/obj/checked/tests/unit/pmu/driver_test.o: FLAGS_checked := $(FLAGS_modelled)
$(BUILD)/lint/tests/unit/pmu/%: LINT_FLAGS = $(FAKE_HARDWARE) $(FLAGS_host)
$(BUILD)/tests/unit/pmu/driver_test: $(call objects,modelled,$(wildcard drivers/pmu/*.c) arch/x86_64/apic.c)

# The unwinder reads other functions' frames, which the address sanitizer forbids.
$(BUILD)/tests/unit/unwind/stepping_test: $(call objects,host,$(wildcard arch/x86_64/unwind/*.c))

SUBJECT_FLAGS := -ffreestanding -nostdlib -fno-stack-protector
SUBJECT_gcc := gcc -static-pie -fpie -e subject_main
SUBJECT_gccms := $(SUBJECT_gcc) -mabi=ms -fstack-clash-protection
SUBJECT_clang := clang -fuse-ld=lld -static-pie -fpie -Wl,-e,subject_main
SUBJECT_windows := clang -target x86_64-unknown-windows -fuse-ld=lld -Wl,-entry:subject_main,-subsystem:efi_application
SUBJECTS := $(foreach tool,gcc gccms clang windows,$(foreach level,O0 O2 Os flto,$(BUILD)/tests/subjects/$(tool)-$(level).bin))
TEST_INPUTS += $(SUBJECTS)
$(BUILD)/tests/unit/unwind/stepping_test: | $(SUBJECTS)

$(SUBJECTS): $(BUILD)/tests/subjects/%.bin: tests/unit/unwind/subject.c
	@mkdir -p $(@D)
	$(Q)$(SUBJECT_$(firstword $(subst -, ,$*))) $(SUBJECT_FLAGS) -O2 -$(lastword $(subst -, ,$*)) -o $@ $<
