# Helper programs for the tests and benchmarks. Each is one file, and may use the host's code.

TOOLS := $(patsubst tests/tools/%.c,$(BUILD)/tests/tools/%,$(wildcard tests/tools/*.c))
TEST_INPUTS += $(TOOLS)
BENCH_INPUTS += $(TOOLS)

# The outside programs that check our output, or that pmckit can use.
PACKAGES_test += valgrind jq tmux clang lld llvm g++ libdevel-nytprof-perl chromium libpfm4-dev socat

$(BUILD)/libhost.a: $(call objects,host,$(filter-out host/cli/main.c,$(HOST_SOURCES)) \
	$(wildcard arch/x86_64/unwind/*.c))
	$(Q)rm -f $@ && $(AR) qcs $@ $^

$(TOOLS): $(BUILD)/%: $(BUILD)/obj/host/%.o $(BUILD)/libhost.a \
		$$(call flags,CC CFLAGS LDFLAGS TOOL_LIBS HOST_LIBS)
	@mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(inputs) $(TOOL_LIBS) $(HOST_LIBS)
	@$(save_flags)

PACKAGES_bench += time
BENCH_INPUTS += $(BUILD)/tests/kernel.elf $(BUILD)/examples/kernel-picolibc.elf
$(BUILD)/tests/tools/check_events: TOOL_LIBS := -lpfm

PACKAGES_full += golang-go $(if $(shell command -v npm),,npm)
FULL_INPUTS += $(DOWNLOADS)/firefox/node_modules
$(DOWNLOADS)/firefox/node_modules:
	npm install --silent --prefix $(@D) @firefox-devtools/profiler-cli@0.10
