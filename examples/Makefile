# SPDX-License-Identifier: GPL-2.0
# Builds the example handlers and the example module.
#
#   O=dir                         where to build
#   BPF=bpfel|bpfeb               the board's byte order, if it is not this machine's
#   LIST=file                     the addresses for block_list.o
#   KDIR=, ARCH=, CROSS_COMPILE=  the board's kernel
#   PREDJIT_BUILD=dir             holds predjit's Module.symvers

PJ_ROOT := $(abspath $(CURDIR)/..)
O ?= $(PJ_ROOT)/build/examples
BPF ?= bpf
CLANG ?= clang
LIST ?= block_list.txt
KDIR ?= /lib/modules/$(shell uname -r)/build
PREDJIT_BUILD ?= $(PJ_ROOT)

# Kbuild would take our O for the kernel's build folder.
MAKEOVERRIDES := $(filter-out O=%,$(MAKEOVERRIDES))

all: handler module

handler: $(O)/big_ping.o $(O)/block_list.o $(O)/rate_limit.o

$(O)/%.o: %.c
	@mkdir -p $(@D)
	$(CLANG) -O2 -g -Wall -target $(BPF) -I$(O) -c -o $@ $<

# Another LIST may be older than the table, so the table is made each time.
$(O)/block_list.o: $(O)/block_list.h
$(O)/block_list.h: FORCE
	@mkdir -p $(@D)
	./block_list.sh '$(LIST)' >$@.new
	cmp -s $@.new $@ || cp $@.new $@

# Kbuild writes beside the sources, so it is given links to them.
module:
	@mkdir -p $(O)/module
	ln -sf $(CURDIR)/module/* $(O)/module
	$(MAKE) -C $(KDIR) M=$(abspath $(O))/module PREDJIT_SOURCE=$(PJ_ROOT) \
		KBUILD_EXTRA_SYMBOLS=$(abspath $(PREDJIT_BUILD))/Module.symvers modules

.PHONY: all handler module FORCE
