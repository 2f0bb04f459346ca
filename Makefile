# The rules live in mk/, one file for each part of the kit. `make help` lists the targets.

VERSION := 0.2.0
BUILD ?= build
# The dependency files name their objects, so one folder must always be spelled one way.
override BUILD := $(patsubst $(CURDIR)/%,%,$(abspath $(BUILD)))

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
.SUFFIXES:

BASE_RULES := mk/flags.mk mk/toolchain.mk mk/packages.mk mk/host.mk mk/efi.mk
CLOSING_RULES := mk/install.mk mk/tests.mk mk/lint.mk
include $(BASE_RULES)
include $(filter-out $(BASE_RULES) $(CLOSING_RULES),$(sort $(wildcard mk/*.mk)))
include $(CLOSING_RULES)

.PHONY: all clean help
all: $(PRODUCTS) ## Build the host tool and the agent under build/

clean: ## Remove build/
	rm -rf $(BUILD)

help: ## List these targets
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1\t\2/p' Makefile mk/*.mk | sort | expand -t 12

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
