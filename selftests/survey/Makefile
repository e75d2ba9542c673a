# SPDX-License-Identifier: GPL-2.0
# The survey's program for a board.
# The script "survey" sets O, and LIBBPF to the folder of a libbpf.a.

PJ_ROOT := $(abspath ../..)
include $(PJ_ROOT)/tools/lib/sources.mk

folders := ../kernel ../differential/board
sources := survey.c support.c bpf_support.c test_run.c kernel_jit.c $(notdir $(pju-sources))
vpath %.c $(folders) $(PJ_ROOT)/tools/lib

$(O)/survey: $(sources:%.c=$(O)/%.o)
	$(CC) -L$(LIBBPF) $(LDFLAGS) $^ -lbpf -lelf -lz -o $@

$(O)/%.o: %.c | $(O)
	$(CC) $(CPPFLAGS) $(CFLAGS) -Wall -Werror $(pju-cflags) $(folders:%=-I%) -MMD -MP \
		-c $< -o $@

$(O):
	mkdir -p $@

-include $(wildcard $(O)/*.d)
