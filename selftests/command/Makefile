# SPDX-License-Identifier: GPL-2.0
# Tests of the predjit command and of the examples.
#
#   make O=dir check                  on the host, with a sanitized build of the command
#   make O=dir DESTDIR=root install   for a board; takes CC, and what examples/Makefile takes

PJ_ROOT := $(abspath $(CURDIR)/../..)
O ?= $(PJ_ROOT)/build/command
CLANG ?= clang-19
INSTALL_PATH ?= $(DESTDIR)/kselftest/command
WORKLOADS := $(PJ_ROOT)/selftests/bench/workloads

BPF := $(if $(filter 4321,$(shell echo __BYTE_ORDER__ | $(CC) -E -P -)),bpfeb,bpfel)
names := $(basename $(notdir $(wildcard $(WORKLOADS)/*.c)))
builds := $(foreach level,O1 O2 Os,$(foreach cpu,v1 v2 v3 v4,$(level)-$(cpu)))
workloads := $(foreach name,$(names),$(builds:%=$(O)/$(BPF)/$(name)-%.o))
programs = $(addprefix $(O)/$(1)/,linked.o flawed.o narrow.o narrow_bare.o)

check: $(call programs,bpfel) $(call programs,bpfeb) $(O)/bpfel/acl-O2-v3.o
	$(MAKE) -s -C $(PJ_ROOT)/tools O=$(O)/tools \
		CFLAGS='-g -Werror -fsanitize=address,undefined -fno-sanitize-recover=all'
	./host.sh $(abspath $(O))

install: $(call programs,$(BPF)) $(workloads) $(O)/pin
	$(MAKE) -C $(PJ_ROOT)/examples O=$(O)/examples BPF=$(BPF) CLANG=$(CLANG)
	install -d $(INSTALL_PATH)/workloads
	install board.sh $(O)/pin $(INSTALL_PATH)
	install -m 644 tap.sh $(call programs,$(BPF)) $(O)/examples/big_ping.o \
		$(O)/examples/module/predjit_example.ko $(INSTALL_PATH)
	install -m 644 $(workloads) $(addprefix $(WORKLOADS)/,*.pcap expected.tsv classic.txt) \
		$(INSTALL_PATH)/workloads

$(O)/pin: pin.c
	@mkdir -p $(@D)
	$(CC) -Wall -Werror $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -s -o $@ $< -lbpf -lelf -lz

# $(O)/ORDER/NAME.o, and $(O)/ORDER/NAME-LEVEL-CPU.o for a workload.
part = $(word $(1),$(subst -, ,$(*F)))
.SECONDEXPANSION:

$(O)/%.o: programs/$$(*F).c
	@mkdir -p $(@D)
	$(CLANG) -target $(*D) -O2 -mcpu=v1 -g -fno-inline -c -o $@ $<

$(O)/%/narrow_bare.o: programs/narrow.c
	@mkdir -p $(@D)
	$(CLANG) -target $* -O2 -mcpu=v1 -fno-inline -c -o $@ $<

$(O)/%.o: $(WORKLOADS)/$$(call part,1).c $(WORKLOADS)/workload.h
	@mkdir -p $(@D)
	$(CLANG) -target $(*D) -$(call part,2) -mcpu=$(call part,3) -DAS_RAW -c -o $@ $<

emit_tests:
	@echo $(COLLECTION):board.sh

.PHONY: check install emit_tests
