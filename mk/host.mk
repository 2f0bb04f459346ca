# The host tool, and a second build of it under the sanitizers for the tests.

PACKAGES_build += libdw-dev libelf-dev libncurses-dev zlib1g-dev libjansson-dev libiberty-dev \
	libcapstone-dev

HOST_LIBRARIES := libdw libelf ncursesw zlib jansson capstone
HOST_INCLUDES := $(patsubst -I%,-isystem %,\
	$(shell pkg-config --cflags-only-I $(HOST_LIBRARIES) 2>/dev/null))
HOST_LIBS := -Wl,--as-needed $(shell pkg-config --libs $(HOST_LIBRARIES) 2>/dev/null) \
	-liberty -lm -pthread
HOST_SOURCES := $(call sources,host format) $(wildcard vpmu/model/*.c)

SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all
HOSTED_FLAGS := $(COMMON_FLAGS) -D_GNU_SOURCE $(HOST_INCLUDES)
FLAGS_host := $(HOSTED_FLAGS) $(CPPFLAGS) $(CFLAGS)
FLAGS_checked := $(HOSTED_FLAGS) -O1 -g $(SANITIZERS)
$(eval $(call flavour,host))
$(eval $(call flavour,checked))

PRODUCTS += $(BUILD)/pmckit

$(BUILD)/pmckit: $(call objects,host,$(HOST_SOURCES)) $$(call flags,CC CFLAGS LDFLAGS HOST_LIBS)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(inputs) $(HOST_LIBS)
	@$(save_flags)

$(BUILD)/pmckit-checked: $(call objects,checked,$(HOST_SOURCES)) $$(call flags,CC SANITIZERS HOST_LIBS)
	$(Q)$(CC) $(SANITIZERS) -o $@ $(inputs) $(HOST_LIBS)
	@$(save_flags)

# Unit tests link this archive, so each takes only the parts it calls.
$(BUILD)/libchecked.a: $(call objects,checked,$(filter-out host/cli/main.c,$(HOST_SOURCES)))
	$(Q)rm -f $@ && $(AR) qcs $@ $^

$(foreach flavour,host checked,$(call objects,$(flavour),host/plugins/html/assets.S)): \
	$(wildcard host/plugins/html/page.*)
