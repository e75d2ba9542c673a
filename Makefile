# SPDX-License-Identifier: GPL-2.0

define usage
For your own board:
  make KDIR=... ARCH=... CROSS_COMPILE=...   build predjit.ko
  make tools [CROSS_COMPILE=...]             build the command, as $(BUILD)/tools/predjit
  make modules_install KDIR=... ARCH=...     install the module
  make install [DESTDIR=...] [PREFIX=...]    install the command, its manual and the header

On emulated boards (these install the Debian packages that they need):
  make demo [BOARD=b]                        filter packets with a compiled handler
  make check [BOARD=b]                       run the linters and every test
  make shell [BOARD=b]                       get a shell, with the module loaded
  make run [BOARD=b] SCRIPT=f [FILES=dir]    run a script in /data, a copy of dir
  make bench [BOARD=b] [WORKLOADS=dir]       count instructions, into $(BUILD)/b/bench.tsv
  make lint, make fuzz, make stress          the linters alone, and the long tests

Boards: $(BOARDS) (default: arm).
Output goes to build/, which "make clean" removes, or to BUILD=dir.
endef

BOARDS := arm armv5 mips mipsel mips64el ppc32 ppc64le
# One of each family, with both byte orders and both word sizes among them.
sparse-boards := arm mips ppc64le
BUILD ?= build
KDIR ?= /lib/modules/$(shell uname -r)/build

MAKEFLAGS += --no-print-directory
harness := selftests/boards
output := $(abspath $(BUILD))
board := $(or $(BOARD),arm)

# The harness's own Makefile, run with a board's compiler, kernel and libraries.
for-board = $(harness)/with $(1) $(MAKE) -s -f $(harness)/Makefile OUT=$(output)/$(1)
tools = $(MAKE) -C tools O=$(output)/tools $(if $(CROSS_COMPILE),CC=$(CROSS_COMPILE)gcc)

modules modules_install:
	$(if $(wildcard $(KDIR)/Makefile),,$(error no kernel in $(KDIR); set KDIR, or see "make help"))
	$(MAKE) -C $(KDIR) M=$(CURDIR) $@

tools:
	+$(tools)

install:
	+$(tools) install

demo shell run bench stage: packages
	+@$(call for-board,$(board)) $@

stress: packages
	+@$(call for-board,$(or $(BOARD),debug)) $@

fuzz: packages
	@$(MAKE) -C selftests/fuzz O=$(output)/fuzz fuzz

lint: packages
	@$(harness)/check $(output) lint $(addprefix sparse-,$(or $(BOARD),$(sparse-boards)))

check: packages
	@$(harness)/check $(output) $(addprefix board-,$(or $(BOARD),$(BOARDS) thumb2)) \
		$(addprefix host-,$(host-suites)) harness lint

# The jobs of "make check". Each prints TAP.
host-suites := host compiler fuzz command bench
export VECTORS ?= $(wildcard $(abspath ../shared/vectors))

job-lint:
	@$(harness)/lint

job-harness:
	@$(harness)/host.sh

job-host-%:
	@$(MAKE) -s -C selftests/$* O=$(output)/host/$* check

job-board-%:
	+@$(call for-board,$*) -k check $(if $(filter $*,$(sparse-boards)),sparse)

job-sparse-%:
	+@$(call for-board,$*) sparse

packages:
	@$(harness)/install-packages

clean:
	rm -rf build
	$(if $(wildcard Module.symvers),$(MAKE) -C $(KDIR) M=$(CURDIR) clean)

help:
	@:$(info $(usage))

.PHONY: modules modules_install tools install demo shell run bench stage stress fuzz lint check \
	job-lint job-harness packages clean help
