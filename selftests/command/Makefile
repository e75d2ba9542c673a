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

include $(PJ_ROOT)/tools/lib/sources.mk

BPF := $(if $(filter 4321,$(shell echo __BYTE_ORDER__ | $(CC) -E -P -)),bpfeb,bpfel)
names := $(basename $(notdir $(wildcard $(WORKLOADS)/*.c)))
builds := $(foreach level,O1 O2 Os,$(foreach cpu,v1 v2 v3 v4,$(level)-$(cpu)))
workloads := $(foreach name,$(names),$(builds:%=$(O)/$(BPF)/$(name)-%.o))
programs = $(addprefix $(O)/$(1)/,linked.o flawed.o narrow.o narrow_bare.o signatures.o \
	named.o variables.o variables_bare.o)

# NAME.CLANG-LEVEL-CPU.o. The host compiles more of them than a board has time to run.
board-builds := $(foreach name,jumps traps,$(name).22-O0-v4 $(name).22-O2-v4) \
	$(addprefix varied.,14-O0-v1 22-O2-v4) $(addprefix stateful.,14-O0-v3 22-O2-v4)
host-builds := $(board-builds) jumps.22-O1-v4 jumps.22-Os-v4 \
	$(addprefix varied.,14-O2-v3 19-O0-v4 19-O2-v1 22-O0-v3) \
	$(addprefix stateful.,19-O2-v3 22-O0-v3)
clang-objects = $(patsubst %,$(O)/clang/$(1)/%.o,$(2))
natives := $(O)/jumps $(O)/varied $(O)/stateful

check: $(call programs,bpfel) $(call programs,bpfeb) $(O)/bpfel/acl-O2-v3.o $(natives) \
       $(call clang-objects,bpfel,$(host-builds)) $(call clang-objects,bpfeb,$(board-builds))
	$(MAKE) -s -C $(PJ_ROOT)/tools O=$(O)/tools \
		CFLAGS='-g -Werror -fsanitize=address,undefined -fno-sanitize-recover=all'
	./host.sh $(abspath $(O))

check: check-watcher

check-watcher: $(O)/watch_test
	$<

$(O)/watch_test: watch_test.c $(wildcard $(PJ_ROOT)/tools/*.[ch])
	@mkdir -p $(@D)
	$(CC) -Wall -Werror -g -fsanitize=address,undefined -fno-sanitize-recover=all $(pju-cflags) \
		-I$(PJ_ROOT)/tools -o $@ $< $(PJ_ROOT)/tools/lib/error.c

install: $(call programs,$(BPF)) $(workloads) $(O)/pin $(natives) \
	 $(call clang-objects,$(BPF),$(board-builds))
	./addresses.sh 50000 >$(O)/addresses.txt
	$(MAKE) -C $(PJ_ROOT)/examples O=$(O)/examples BPF=$(BPF) CLANG=$(CLANG) \
		LIST=$(abspath $(O))/addresses.txt
	install -d $(INSTALL_PATH)/workloads
	install board.sh long_lists.sh addresses.sh $(PJ_ROOT)/examples/block_list.sh $(INSTALL_PATH)
	install loaded.sh globals.sh $(O)/pin $(natives) $(INSTALL_PATH)
	install -m 644 $(O)/examples/rate_limit.o $(INSTALL_PATH)
	install -m 644 $(call clang-objects,$(BPF),$(board-builds)) $(INSTALL_PATH)
	install -m 644 tap.sh $(call programs,$(BPF)) $(O)/examples/big_ping.o \
		$(O)/examples/block_list.o $(O)/examples/module/predjit_example.ko $(INSTALL_PATH)
	install -m 644 $(workloads) $(addprefix $(WORKLOADS)/,*.pcap expected.tsv classic.txt) \
		$(INSTALL_PATH)/workloads

$(O)/pin: pin.c
	@mkdir -p $(@D)
	$(CC) -Wall -Werror $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -s -o $@ $< -lbpf -lelf -lz

$(natives): $(O)/%: native.c programs/%.c programs/handlers.h
	@mkdir -p $(@D)
	$(CC) -Wall -Werror $(CFLAGS) $(LDFLAGS) -DPROGRAMS='"programs/$*.c"' -s -o $@ $<

# $(O)/ORDER/NAME.o, and $(O)/ORDER/NAME-LEVEL-CPU.o for a workload.
part = $(word $(1),$(subst -, ,$(subst ., ,$(*F))))
.SECONDEXPANSION:

$(O)/%.o: programs/$$(*F).c
	@mkdir -p $(@D)
	$(CLANG) -target $(*D) -O2 -mcpu=v1 -g -fno-inline -c -o $@ $<

$(O)/clang/%.o: programs/$$(call part,1).c programs/handlers.h
	@mkdir -p $(@D)
	clang-$(call part,2) -target $(*D) -$(call part,3) -mcpu=$(call part,4) -g -c -o $@ $<

$(O)/%_bare.o: programs/$$(*F).c
	@mkdir -p $(@D)
	$(CLANG) -target $(*D) -O2 -mcpu=v1 -fno-inline -c -o $@ $<

$(O)/%.o: $(WORKLOADS)/$$(call part,1).c $(WORKLOADS)/workload.h
	@mkdir -p $(@D)
	$(CLANG) -target $(*D) -$(call part,2) -mcpu=$(call part,3) -DAS_RAW -c -o $@ $<

emit_tests:
	@echo $(COLLECTION):board.sh
	@echo $(COLLECTION):loaded.sh
	@echo $(COLLECTION):globals.sh
	@echo $(COLLECTION):long_lists.sh

.PHONY: check check-watcher install emit_tests
