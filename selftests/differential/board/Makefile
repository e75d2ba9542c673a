# SPDX-License-Identifier: GPL-2.0
# The differential suites as a kselftest. It runs on a board, as root, with predjit.ko loaded.
#
#   O          where to build
#   KSELFTEST  tools/testing/selftests in a kernel source tree

PJ_ROOT := $(abspath ../../..)
OUTPUT := $(abspath $(or $(O),$(PJ_ROOT)/build/differential))

include $(PJ_ROOT)/tools/lib/sources.mk
include ../sources.mk

TEST_GEN_PROGS := compiler_test
TEST_FILES := settings
TEST_GEN_FILES := cases

OVERRIDE_TARGETS := 1
include $(KSELFTEST)/lib.mk

CFLAGS += -Wall -Werror $(filter-out -D_GNU_SOURCE,$(pju-cflags)) $(suite-cflags) \
	-U_GNU_SOURCE -D_GNU_SOURCE=
objects := $(patsubst %.c,$(OUTPUT)/%.o,$(addprefix selftests/differential/board/,$(wildcard *.c)) \
	$(suite-sources) $(pju-sources) $(pju-object-sources))

$(OUTPUT)/%.o: $(PJ_ROOT)/%.c
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(TEST_GEN_PROGS): $(objects)
	$(CC) $(LDFLAGS) $^ -lpcap -lbpf -lelf -lz -o $@

cases := $(OUTPUT)/cases
case-orders := $(if $(shell $(CC) -dM -E - </dev/null | grep '__BYTE_ORDER__.*BIG'),bpfeb,bpfel)
include ../suites/cases.mk
$(cases): $(case-files) $(cases)/three_frames.bpf.o

# The host's C library picks its headers by the host's name.
$(cases)/%.bpf.o: ../suites/cases/%.bpf.c
	@mkdir -p $(@D)
	clang-19 -target $(case-orders) -mcpu=v3 -O2 -g -Wall -Werror $(CPPFLAGS) \
		-idirafter /usr/include/$(shell gcc -print-multiarch) -c $< -o $@

-include $(objects:.o=.d)
