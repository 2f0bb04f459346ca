# One libFuzzer program for each file in tests/fuzz. `make fuzz ONLY=wire FUZZ_SECONDS=60`.

FUZZ_SECONDS ?= 600
FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/*.c))
NEEDS_fuzz = $(NEEDS_test) libclang-rt-dev

FLAGS_fuzz := $(FLAGS_checked) -w -fsanitize=fuzzer-no-link
$(eval $(call flavour,fuzz))
$(BUILD)/obj/fuzz/%: override CC := clang

$(BUILD)/libfuzz.a: $(call objects,fuzz,$(filter-out host/cli/main.c host/plugins/%,$(HOST_SOURCES)) \
	agent/core/options.c $(wildcard arch/x86_64/unwind/*.c))
	$(Q)rm -f $@ && $(AR) qcs $@ $^

# Plugins register themselves, so nothing would draw them out of an archive.
$(BUILD)/tests/fuzz/report: $(call objects,fuzz,$(filter host/plugins/%,$(HOST_SOURCES)))

# The whole core, on the fake machine of its unit tests.
$(BUILD)/tests/fuzz/control: $(call objects,fuzz,$(filter-out format/% %/accesses.c,$(STEPPED_SOURCES) $(RIG_SOURCES)))

$(FUZZERS): $(BUILD)/%: $(BUILD)/obj/fuzz/%.o $(BUILD)/libfuzz.a $$(call flags,SANITIZERS HOST_LIBS)
	@mkdir -p $(@D)
	$(Q)clang $(SANITIZERS) -fsanitize=fuzzer -o $@ $(filter %.o,$^) $(filter %.a,$^) $(HOST_LIBS)
	@$(save_flags)

# Each keeps its corpus, and any input that fails, beside the program.
%.fuzzed: % $(BUILD)/tests/subjects/windows-O2.bin $(addprefix $(BUILD)/tests/tools/,mklog encode_log)
	@mkdir -p $<.corpus
	@$(if $(SEEDS_$(<F)),$(SEEDS_$(<F)) >$<.corpus/seed)
	@$< -max_total_time=$(FUZZ_SECONDS) -timeout=10 -max_len=16384 -close_fd_mask=2 \
		-dict=tests/fuzz/words.dict -artifact_prefix=$<. $<.corpus 2>$<.txt || { tail -n 40 $<.txt; false; }
	@echo "$(<F): $$(tail -n 1 $<.txt)"

SEEDS_control = printf 'start -e cycles -s branches --interval 1\nstatus 0\nstop\n'
SEEDS_log = tests/fuzz/seed_log.sh | $(BUILD)/tests/tools/mklog
SEEDS_report = { printf x && $(SEEDS_log); }
SEEDS_shared_buffer = $(SEEDS_log)
SEEDS_wire = $(SEEDS_log) | $(BUILD)/tests/tools/encode_log
SEEDS_pe = cat $(BUILD)/tests/subjects/windows-O2.bin

.PHONY: fuzz
fuzz: packages-fuzz ## Fuzz each parser for FUZZ_SECONDS (600)
	@$(MAKE) $(SUBMAKE_FLAGS) -k $(addsuffix .fuzzed,$(call chosen,$(FUZZERS)))
