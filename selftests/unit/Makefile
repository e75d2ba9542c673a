# SPDX-License-Identifier: GPL-2.0
# Tests of the compiler's parts, on the host.
#
#   make O=dir check [EFFORT=n]   all of them, as TAP; EFFORT multiplies the random cases
#   make O=dir properties         known bits and ranges, conditions, division and the allocation checker
#   make O=dir shapes             the code that cases/ compile to, and its results
#   make O=dir encoders           the words of random programs, against binutils

PJ_ROOT := $(abspath ../..)
override O := $(abspath $(or $(O),$(PJ_ROOT)/build/unit))
EFFORT ?= 1
CFLAGS ?= -O1 -g -Werror

include $(PJ_ROOT)/kmod/compiler/sources.mk
include $(PJ_ROOT)/tools/lib/sources.mk
include $(PJ_ROOT)/tools/filter/sources.mk
include $(PJ_ROOT)/selftests/differential/sources.mk
include $(PJ_ROOT)/selftests/differential/host/sources.mk

own = $(patsubst %.c,$(O)/obj/selftests/unit/%.o,$(1))
borrowed := $(suite-sources) $(mock-sources) $(decoder-sources)
# The tests link the very objects that the command is made of.
product := $(pj-compiler-sources) $(call pj-backend-sources,*) $(pju-sources) \
	$(pju-object-sources) $(pju-target-sources) $(pju-listing-sources) $(expression-sources)
common := $(borrowed:%.c=$(O)/obj/%.o) $(product:%.c=$(O)/tools/obj/%.o)
link = $(CC) $(CFLAGS) $^ -lpcap -lcapstone -lbpf -lelf -lz -o $@

.PHONY: check properties shapes encoders command runners
check: properties shapes encoders

properties: $(O)/properties
	$< $(EFFORT)

shapes: $(O)/edges runners
	./shapes.py $(O) cases/*.txt

encoders: $(O)/words
	./encoders.py $(O) $(EFFORT)

runners:
	$(MAKE) -s -C ../differential/host O=$(O) runners

command:
	$(MAKE) -s -C $(PJ_ROOT)/tools O=$(O)/tools CFLAGS='$(CFLAGS)'
$(product:%.c=$(O)/tools/obj/%.o): command ;

$(O)/obj/%.o: $(PJ_ROOT)/%.c
	@mkdir -p $(@D)
	$(CC) -Wall $(CFLAGS) -MMD -MP $(pju-cflags) $(suite-cflags) -I../differential/host -c $< -o $@

$(O)/properties: $(common) \
		$(call own,properties.c meaning.c conditions.c known.c division.c allocation.c corpus.c) \
		$(call own,expressions.c)
	$(link) -Wl,--wrap=pj_allocate

$(O)/edges: $(common) $(call own,edges.c) $(host-sources:%.c=$(O)/obj/%.o)
	$(link)

$(O)/words: $(common) $(call own,words.c corpus.c)
	$(link)

-include $(wildcard $(O)/obj/selftests/*/*.d $(O)/obj/selftests/*/*/*.d)
