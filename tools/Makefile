# SPDX-License-Identifier: GPL-2.0
# The predjit command.
#
#   O=dir        where to build
#   CAPSTONE=0   without a disassembler: dump prints each instruction as .word
#   TARGETS=0    without a copy of the compiler: no --target, --ir or --disable
#                With both, it is the command for routers, and is built for size.
#   DESTDIR=, PREFIX=   for make install

PJ_ROOT := $(abspath $(dir $(lastword $(MAKEFILE_LIST)))..)
O ?= $(PJ_ROOT)/build/tools
PREFIX ?= /usr/local
CAPSTONE ?= 1
TARGETS ?= 1
CFLAGS ?= -O2 -g

include $(PJ_ROOT)/kmod/compiler/sources.mk
include $(PJ_ROOT)/tools/lib/sources.mk
include $(PJ_ROOT)/tools/filter/sources.mk

VERSION := $(file < $(PJ_ROOT)/packaging/version)

sources := $(addprefix tools/,main.c output.c source.c text_option.c expression.c name.c \
	number.c netdev.c link.c filter.c input.c run.c dump.c \
	listing.c attach.c list.c loaded.c boost_state.c boost.c watch.c symbols.c bench.c \
	baseline.c globals.c tail_calls.c) $(pju-sources) $(pju-object-sources) \
	$(pju-listing-sources)
flags := -std=gnu11 -Wall -Wextra -Wno-unused-parameter -Wno-sign-compare -Wmissing-prototypes \
	-Wno-missing-field-initializers -fno-strict-aliasing -fno-strict-overflow \
	-D_FILE_OFFSET_BITS=64 -DVERSION='"$(VERSION)"' $(pju-cflags)
libraries := -lpcap -lbpf -lelf -lz
sources += $(expression-sources)

ifeq ($(CAPSTONE),1)
libraries += -lcapstone
else
flags += -DWITHOUT_CAPSTONE
endif

ifeq ($(TARGETS),1)
sources += tools/offline.c $(pju-target-sources) $(pj-compiler-sources) \
	$(call pj-backend-sources,*)
else
flags += -DWITHOUT_TARGETS
sources += tools/no_offline.c $(expression-compiler-sources)
endif

# The command for routers. CFLAGS and LDFLAGS come later, so they can bring back PIE and RELRO.
ifeq ($(CAPSTONE)$(TARGETS),00)
machine := $(shell $(CC) -dumpmachine)
override CFLAGS += -Os -flto -flto-partition=one -fno-asynchronous-unwind-tables -fno-unwind-tables
# Even under -Os, gcc spends registers and copies of code on what it takes to be hot.
override CFLAGS += -fno-move-loop-invariants -fno-tree-loop-optimize -fno-guess-branch-probability
# Position-independent code makes the file 15% larger on MIPS.
flags += -fno-pie $(if $(filter mips%,$(machine)),-mplt)
link-flags := -no-pie -Wl,--gc-sections,--build-id=none
# The linker would pad the file with zeros: on MIPS to a page, and for RELRO on PowerPC to 64 KiB.
link-flags += $(if $(filter mips%,$(machine)),-z common-page-size=16)
link-flags += $(if $(filter powerpc%,$(machine)),-z norelro)
endif

objects := $(sources:%.c=$(O)/obj/%.o)
compile := $(CC) $(flags) $(CPPFLAGS) $(CFLAGS)
settings := $(compile) $(link-flags) $(LDFLAGS) $(LDLIBS) $(sources)

$(O)/predjit: $(objects)
	$(CC) $(link-flags) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(libraries) $(LDLIBS)

objects: $(objects)

$(O)/obj/%.o: $(PJ_ROOT)/%.c $(O)/obj/settings
	@mkdir -p $(@D)
	$(compile) -MMD -MP -c -o $@ $<

# Rewritten only when a setting changes, which then rebuilds everything.
ifneq ($(settings),$(file < $(O)/obj/settings))
.PHONY: $(O)/obj/settings
endif
$(O)/obj/settings: | $(O)/obj
	$(file > $@,$(settings))

$(O)/obj:
	mkdir -p $@

install: $(O)/predjit
	install -D $< $(DESTDIR)$(PREFIX)/sbin/predjit
	install -D -m 644 $(PJ_ROOT)/tools/predjit.8 $(DESTDIR)$(PREFIX)/share/man/man8/predjit.8
	install -D -m 644 $(PJ_ROOT)/tools/predjit.bash \
		$(DESTDIR)$(PREFIX)/share/bash-completion/completions/predjit
	install -D -m 644 $(PJ_ROOT)/include/uapi/linux/predjit.h \
		$(DESTDIR)$(PREFIX)/include/linux/predjit.h

.PHONY: objects install

-include $(objects:.o=.d)
