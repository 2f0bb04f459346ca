# Tests and benchmarks. Files are found by name; other files in mk/ add the inputs they need to
# TEST_INPUTS, FULL_INPUTS and BENCH_INPUTS. `make test ONLY=ring` runs the files named like that.

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(sort $(shell find tests/unit -name '*_test.c')))
SCRIPT_TESTS := $(sort $(wildcard tests/qemu/*.bats tests/cli/*.bats))
FULL_TESTS := $(sort $(wildcard tests/full/*.bats))
BENCHMARKS := $(sort $(wildcard tests/bench/*.sh))

# Each file in tests/qemu/guests is one UEFI program.
GUESTS := $(patsubst tests/qemu/guests/%.c,$(BUILD)/tests/guests/%,$(wildcard tests/qemu/guests/*.c))
$(GUESTS:=.so): $(BUILD)/tests/guests/%.so: $(BUILD)/obj/efi/tests/qemu/guests/%.o
TEST_INPUTS += $(PRODUCTS) $(BUILD)/pmckit-checked $(GUESTS:=.efi)

$(filter-out $(AGENT_TESTS),$(UNIT_TESTS)): $(BUILD)/%: $(BUILD)/obj/checked/%.o $(BUILD)/libchecked.a \
		$$(call flags,CC SANITIZERS TEST_LIBS HOST_LIBS)
	@mkdir -p $(@D)
	$(Q)$(CC) $(SANITIZERS) -o $@ $(filter %.o,$^) $(filter %.a,$^) $(TEST_LIBS) $(HOST_LIBS) -lcmocka
	@$(save_flags)

chosen = $(if $(ONLY),$(foreach file,$(1),$(if $(findstring $(ONLY),$(file)),$(file))),$(1))
TEST_ENV = BUILD=$(abspath $(BUILD)) DOWNLOADS=$(abspath $(DOWNLOADS)) JOBS=$(JOBS)

.PHONY: test test-full test-kvm bench test-inputs full-inputs bench-inputs
test-inputs: $(TEST_INPUTS) $(call chosen,$(UNIT_TESTS))
	@:
full-inputs: test-inputs $(FULL_INPUTS)
	@:
bench-inputs: $(PRODUCTS) $(GUESTS:=.efi) $(BENCH_INPUTS)
	@:

test: packages-test ## Install missing packages, then run the host tests and the QEMU boots
	@$(MAKE) $(SUBMAKE_FLAGS) test-inputs
	@$(TEST_ENV) tests/run.sh $(call chosen,$(SCRIPT_TESTS) $(UNIT_TESTS))

test-full: packages-full ## As test, plus the slow checks against Linux, EDK2 and other viewers
	@$(MAKE) $(SUBMAKE_FLAGS) full-inputs
	@$(TEST_ENV) tests/run.sh $(call chosen,$(FULL_TESTS) $(SCRIPT_TESTS) $(UNIT_TESTS))

test-kvm: packages-test ## Run the agent on this machine's PMU, through KVM
	@$(MAKE) $(SUBMAKE_FLAGS) test-inputs
	@$(TEST_ENV) tests/run.sh $(wildcard tests/kvm/*.bats)

bench: packages-bench ## Measure the figures in docs/manual/performance.md
	@$(MAKE) $(SUBMAKE_FLAGS) bench-inputs
	@set -e; for script in $(call chosen,$(BENCHMARKS)); do $(TEST_ENV) $$script; done
