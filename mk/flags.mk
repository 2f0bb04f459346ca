# A file is rebuilt when the flags that build it change. Its rule names the variables that matter,
# and its recipe ends by saving their values in a hidden file beside it:
#
#     program: $(OBJECTS) $$(call flags,CC LDFLAGS)
#         $(CC) $(LDFLAGS) -o $@ $(inputs)
#         @$(save_flags)
#
# The values are read for each target, so those set for one target or pattern count too.

.SECONDEXPANSION:
.PHONY: flags-changed

flags_file = $(@D)/.$(@F).flags
differ = $(subst x$(1),,x$(2))$(subst x$(2),,x$(1))

flags = $(eval FLAGS_OF_$@ := $$(strip $(foreach name,$(1),$(name)=$$($(name))))) \
	$(if $(call differ,$(FLAGS_OF_$@),$(strip $(file <$(flags_file)))),flags-changed)
save_flags = printf '%s\n' '$(subst ','\'',$(FLAGS_OF_$@))' >$(flags_file)
inputs = $(filter-out flags-changed,$^)
