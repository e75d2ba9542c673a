# SPDX-License-Identifier: GPL-2.0
# The benchmark's programs: the runner for the board, and the counter for QEMU on the host.
# bench.py runs this, and builds the probe module and the workloads itself.

PJ_ROOT := $(abspath $(dir $(lastword $(MAKEFILE_LIST)))../..)
O ?= $(PJ_ROOT)/build/bench
HOSTCC ?= gcc

include $(PJ_ROOT)/tools/lib/sources.mk

warnings := -Wall -Wextra -Werror -Wno-unused-parameter -Wno-missing-field-initializers \
	-Wno-sign-compare
sources := $(addprefix selftests/bench/,runner.c objects.c) $(pju-sources) $(pju-object-sources)
objects := $(sources:%.c=$(O)/obj/%.o)

all: $(O)/runner $(O)/counter.so

$(O)/runner: $(objects)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -lpcap -lbpf -lelf -lz

$(O)/obj/%.o: $(PJ_ROOT)/%.c
	@mkdir -p $(@D)
	$(CC) $(warnings) $(pju-cflags) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(O)/counter.so: counter.c qemu_plugin.h probe/marks.h
	@mkdir -p $(@D)
	$(HOSTCC) $(warnings) -O2 -shared -fPIC -o $@ $<

check:
	./check.py

.PHONY: all check

-include $(objects:.o=.d)
