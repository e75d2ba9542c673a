# SPDX-License-Identifier: GPL-2.0
# Tests of the OpenWrt package, for the openwrt board.
#
#   make O=dir DESTDIR=root MUSL_CC=compiler install

PJ_ROOT := $(abspath $(CURDIR)/../..)
O ?= $(PJ_ROOT)/build/openwrt-package
INSTALL_PATH ?= $(DESTDIR)/kselftest/openwrt

install: $(O)/pin $(O)/has_feature $(O)/big_ping.o
	$(MAKE) -C $(PJ_ROOT)/packaging/openwrt -f $(CURDIR)/buildroot.mk O=$(O) CC=$(MUSL_CC) \
		LDFLAGS='-static -s' ROOT=$(INSTALL_PATH)/package
	install service.sh $(O)/pin $(INSTALL_PATH)
	install -m 644 ../command/tap.sh ../command/traffic.sh $(O)/big_ping.o $(INSTALL_PATH)
	cp -r stand-ins $(INSTALL_PATH)
	install -D -t $(DESTDIR)/openwrt premise.sh $(O)/has_feature

vpath pin.c ../command

$(O)/%: %.c
	@mkdir -p $(@D)
	$(MUSL_CC) -Wall -Werror -Os -static -s -o $@ $< -lbpf -lelf -lz

$(O)/big_ping.o: $(PJ_ROOT)/examples/big_ping.c
	@mkdir -p $(@D)
	$(CLANG) -target bpfeb -O2 -g -c -o $@ $<

emit_tests:
	@echo $(COLLECTION):service.sh

.PHONY: install emit_tests
