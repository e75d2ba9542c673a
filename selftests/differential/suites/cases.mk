# SPDX-License-Identifier: GPL-2.0
# Builds the folder $(cases) for the suite of that name, in the byte orders $(case-orders).

case-sources := $(PJ_ROOT)/selftests/differential/suites/cases
case-names := $(basename $(notdir $(filter-out %.bpf.c,$(wildcard $(case-sources)/*.c))))
case-builds := $(foreach order,$(case-orders), \
	$(addsuffix .$(order),clang-19.v3.O2 clang-19.v2.O0 clang-22.v4.O2))
case-copies := $(addprefix $(cases)/,expected.tsv $(notdir $(wildcard $(case-sources)/*.hex)))
case-files := $(case-copies) $(foreach build,$(case-builds),$(case-names:%=$(cases)/%.$(build).o))

$(case-copies): $(cases)/%: $(case-sources)/%
	install -Dm644 $< $@

# $(call case-rule,BUILD,ITS WORDS)
define case-rule
$(cases)/%.$(1).o: $(case-sources)/%.c $(case-sources)/case.h
	@mkdir -p $$(@D)
	$(word 1,$(2)) -mcpu=$(word 2,$(2)) -$(word 3,$(2)) -target $(word 4,$(2)) -fno-builtin \
		-Wall -Werror -c $$< -o $$@
endef
$(foreach build,$(case-builds),$(eval $(call case-rule,$(build),$(subst ., ,$(build)))))
