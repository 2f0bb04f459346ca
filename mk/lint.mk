# Each file has its own stamp, so a second `make lint` checks only what changed.
# LINT_FILES narrows the run to some files.

LINT_FILES ?= $(shell find $(wildcard agent arch drivers examples format host include packaging scripts \
	tests vpmu .ci) -type f -not -path 'tests/corpus/*')
C_FILES := $(filter %.c %.h,$(LINT_FILES))
SHELL_FILES := $(filter %.sh %.bash %.bats .ci/run,$(LINT_FILES))

# Files are checked with the flags that build them; set LINT_FLAGS on a stamp to choose others.
$(BUILD)/lint/%: LINT_FLAGS = $(FLAGS_host)
$(foreach folder,agent arch drivers examples vpmu tests/qemu tests/full/copies,$(BUILD)/lint/$(folder)/%): \
	LINT_FLAGS = $(FLAGS_efi)

$(BUILD)/lint/%.h.ok: %.h .clang-format
	@mkdir -p $(@D)
	$(Q)clang-format --dry-run --Werror $<
	@touch $@

$(BUILD)/lint/%.c.ok: %.c .clang-format .clang-tidy $$(call flags,CC LINT_FLAGS)
	@mkdir -p $(@D) $(dir $(BUILD)/obj/lint/$*)
	$(Q)clang-format --dry-run --Werror $<
	$(Q)$(CC) $(LINT_FLAGS) -Werror -fsyntax-only -MMD -MP -MT $@ -MF $(BUILD)/obj/lint/$*.d $<
	$(Q)clang-tidy --quiet $< -- $(LINT_FLAGS) -fno-caret-diagnostics
	@$(save_flags)
	@touch $@

.PHONY: lint lint-files format
lint: packages-lint ## Check the layers, and run clang-format, clang-tidy, shellcheck and the compiler's strict checks
	@$(MAKE) $(SUBMAKE_FLAGS) -k layers lint-files
	@echo "lint: $(words $(C_FILES) $(SHELL_FILES)) files are clean"

lint-files: $(C_FILES:%=$(BUILD)/lint/%.ok)
	$(Q)$(if $(SHELL_FILES),shellcheck --external-sources --source-path=SCRIPTDIR $(SHELL_FILES),:)

format: ## Reformat the C sources
	clang-format -i $(C_FILES)

# One list of objects for each side, as the sides may use the same names.
LAYERS_host := $(call objects,host,$(HOST_SOURCES))
LAYERS_agent := $(call objects,efi,$(call sources,agent arch drivers format))
LAYERS_vpmu := $(call objects,efi,$(call sources,vpmu))

.PHONY: layers
layers: $(LAYERS_host) $(LAYERS_agent) $(LAYERS_vpmu) ## Check the code against the rules in layers.txt
	$(Q)scripts/check-layers.sh layers.txt $(LAYERS_host) -- $(LAYERS_agent) -- $(LAYERS_vpmu)
