# The agent's core as a Linux program, on the rig in tests/unit/agent/rig.

RIG := tests/unit/agent/rig
STEPPED_SOURCES := $(call sources,$(addprefix agent/,core log link baremetal)) $(RIG)/handler.c \
	format/shared_buffer.c format/catalog.c
RIG_SOURCES := $(filter-out $(STEPPED_SOURCES),$(wildcard $(RIG)/*.c))
AGENT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/agent/*_test.c))

# The thread sanitizer's calls are what make each access a step, and its library is not linked.
# The other sanitizers cannot be combined with that, but the flags of `make coverage` can.
RIG_FLAGS := $(filter-out -fsanitize=% -fno-sanitize-%,$(SANITIZERS))
FLAGS_stepped := $(HOSTED_FLAGS) -O1 -g -w -fsanitize=thread $(RIG_FLAGS) -include $(RIG)/memory_calls.h
$(eval $(call flavour,stepped))

$(BUILD)/libstepped.a: $(call objects,stepped,$(STEPPED_SOURCES)) \
		$(call objects,host,$(RIG_SOURCES) $(filter-out $(STEPPED_SOURCES),$(call sources,format)))
	$(Q)rm -f $@ && $(AR) qcs $@ $^

$(AGENT_TESTS): $(BUILD)/%: $(BUILD)/obj/host/%.o $(BUILD)/libstepped.a $$(call flags,CC RIG_FLAGS)
	@mkdir -p $(@D)
	$(Q)$(CC) $(RIG_FLAGS) -o $@ $(inputs) -lcmocka
	@$(save_flags)
