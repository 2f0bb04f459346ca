# `make coverage` builds the tests again in a folder of their own, with gcov's counters in place of
# the sanitizers. It measures what runs on the host: of the agent, the parts that unit tests link.

COVERAGE := $(BUILD)/coverage
COVERAGE_FLAGS := -O0 --coverage -fprofile-update=atomic
COVERED_TESTS = $(call chosen,$(SCRIPT_TESTS) $(UNIT_TESTS))

.PHONY: coverage coverage-run
coverage: packages-test ## Run the tests, and print the share of lines that they reach in each folder
	@$(MAKE) $(SUBMAKE_FLAGS) coverage-run BUILD=$(COVERAGE) DOWNLOADS=$(DOWNLOADS) CC=gcc \
		SANITIZERS='$(COVERAGE_FLAGS)'

# Unit tests alone need no guests, kernels or disks.
coverage-run: $$(if $$(filter %.bats,$$(COVERED_TESTS)),test-inputs,$$(COVERED_TESTS))
	@find $(BUILD)/obj -name '*.gcda' -delete
	@$(TEST_ENV) tests/run.sh $(COVERED_TESTS); status=$$?; \
		scripts/sum-coverage.sh $(BUILD)/obj $(BUILD)/missed.txt && exit $$status
