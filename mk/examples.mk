# The examples, and `make demo`.

UEFI_EXAMPLE := $(BUILD)/examples/primes.efi
$(UEFI_EXAMPLE:.efi=.so): $(BUILD)/obj/efi/examples/uefi/primes.o
TEST_INPUTS += $(UEFI_EXAMPLE)
BENCH_INPUTS += $(UEFI_EXAMPLE)

.PHONY: demo
demo: packages-demo ## Install missing packages, then profile the UEFI example on the emulated PMU
	@$(MAKE) $(SUBMAKE_FLAGS) all $(UEFI_EXAMPLE)
	$(BUILD)/pmckit run --pmu skylake --timeout 300 -o $(BUILD)/demo.pmclog $(UEFI_EXAMPLE)
