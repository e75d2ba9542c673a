# SPDX-License-Identifier: GPL-2.0

define usage
For your own board:
  make KDIR=... ARCH=... CROSS_COMPILE=...   build predjit.ko
  make tools [CROSS_COMPILE=...]             build the command, as $(BUILD)/tools/predjit
  make modules_install KDIR=... ARCH=...     install the module
  make install [DESTDIR=...] [PREFIX=...]    install the command, its manual and the header
  make deb [DEBIAN_ARCH=...]                 cross-build packages, into $(BUILD)/deb

On emulated boards (these install the Debian packages that they need):
  make demo [BOARD=b]                        filter packets with a compiled handler
  make check                                 run the linters, the host's tests and three boards
  make check BOARD=b, make check BOARD=all   the same with another board, or with every one
  make shell [BOARD=b]                       get a shell, with the module loaded
  make run [BOARD=b] SCRIPT=f [FILES=dir]    run a script in /data, a copy of dir
  make bench [BOARD=b] [WORKLOADS=dir]       count instructions, into $(BUILD)/b/bench.tsv
  make survey [BOARD=b|all]                  boost the networking programs of Linux's selftests
  make lint, make fuzz, make stress          the linters alone, and the long tests

Boards: $(sort $(quick-boards) $(other-boards)) (default: arm).
Output goes to build/, which "make clean" removes, or to BUILD=dir.
endef

# One of each family, on Debian's ready-made kernels.
quick-boards := ppc64le arm mipsel
# In the order of their use to CI, where the last may find no time left.
other-boards := openwrt ppc32-new arm-new ppc64le-new mips64 mips ppc32 rt armv5 mips64el thumb2
# Both byte orders and both word sizes are among them.
sparse-boards := $(quick-boards) mips
BUILD ?= build
KDIR ?= /lib/modules/$(shell uname -r)/build

MAKEFLAGS += --no-print-directory
harness := selftests/boards
output := $(abspath $(BUILD))
board := $(or $(BOARD),arm)

# The harness's own Makefile, run with a board's compiler, kernel and libraries.
for-board = $(harness)/with $(1) $(MAKE) -s -f $(harness)/Makefile OUT=$(output)/$(1)
install := $(harness)/install-packages
tools = $(MAKE) -C tools O=$(output)/tools $(if $(CROSS_COMPILE),CC=$(CROSS_COMPILE)gcc)

modules modules_install:
	$(if $(wildcard $(KDIR)/Makefile),,$(error no kernel in $(KDIR); set KDIR, or see "make help"))
	$(MAKE) -C $(KDIR) M=$(CURDIR) $@

tools:
	+$(tools)

install:
	+$(tools) install

deb:
	@$(install) deb
	@set -e; for arch in $(or $(DEBIAN_ARCH),armhf mipsel ppc64el); do \
		$(MAKE) -C packaging O=$(output)/deb DEBIAN_ARCH=$$arch deb; \
	done

demo shell run stage:
	@$(install) $(board)
	+@$(call for-board,$(board)) $@

# Some of the workloads are among Linux's selftests.
bench:
	@$(install) $(board) $(if $(WORKLOADS),,linux-6.12)
	+@$(call for-board,$(board)) $@

# thumb2 has no bpf().
survey-boards := $(filter-out thumb2,$(quick-boards) $(other-boards))

survey:
ifeq ($(BOARD),all)
	@$(install) tests survey $(survey-boards)
	@$(harness)/check $(output) $(survey-boards:%=survey-%)
else
	@$(install) tests survey $(board)
	+@$(call for-board,$(board)) $@
endif

# Only a PowerPC kernel loads programs with timers.
stress:
	@$(install) tests $(or $(BOARD),debug ppc64le)
	+@$(call for-board,$(or $(BOARD),debug)) $@
	+@$(call for-board,$(or $(BOARD),ppc64le)) stress-timers

fuzz:
	@$(install) boards tests
	@$(MAKE) -C selftests/differential/fuzz O=$(output)/fuzz fuzz

lint:
	@$(install) tests $(or $(BOARD),$(quick-boards))
	@$(harness)/check $(output) lint $(addprefix sparse-,$(or $(BOARD),$(quick-boards)))

# $(call run-jobs,BOARDS,OTHER-JOBS,PACKAGE-SECTIONS). The boards take longest, so they start first.
run-jobs = $(install) tests $(1) $(3) && $(harness)/check $(output) $(1:%=board-%) $(2)

check:
ifeq ($(BOARD),all)
	@$(call run-jobs,$(other-boards) $(quick-boards),$(long-jobs) $(quick-jobs),long)
else
	@$(call run-jobs,$(or $(BOARD),$(quick-boards)),$(quick-jobs))
endif

# What BOARD=all adds to "make check".
check-rest:
	@$(call run-jobs,$(other-boards),$(long-jobs),long)

# The jobs. Each prints TAP.
quick-jobs := differential lint host-unit host-command fuzzer host-bench harness
long-jobs := newest-linux debian-mipsel
export VECTORS ?= $(wildcard $(abspath ../shared/vectors))

job-lint:
	@$(harness)/lint

job-harness:
	@$(harness)/host.sh

job-newest-linux:
	@$(harness)/newest-linux $(output)/newest-linux

job-differential:
	@$(MAKE) -s -C selftests/differential/host O=$(output)/host/differential check

job-fuzzer:
	@$(MAKE) -s -C selftests/differential/fuzz O=$(output)/host/fuzzer check

job-host-%:
	@$(MAKE) -s -C selftests/$* O=$(output)/host/$* check

job-board-%:
	+@$(call for-board,$*) -k check $(if $(filter $*,$(sparse-boards)),sparse) \
		$(if $(filter $*,mipsel armv5),low-memory) \
		$(if $(filter $*,mipsel armv5 ppc32),command-size) \
		$(if $(filter $*,arm mips ppc32),module-size) \
		$(if $(filter $*,mips armv5 ppc32),oops)

job-debian-%:
	+@$(call for-board,$*) debian

job-survey-%:
	+@$(call for-board,$*) survey

job-sparse-%:
	+@$(call for-board,$*) sparse

packages:
	@$(install) tests long $(quick-boards) $(other-boards)

clean:
	rm -rf build
	$(if $(wildcard Module.symvers),$(MAKE) -C $(KDIR) M=$(CURDIR) clean)

help:
	@:$(info $(usage))

.PHONY: modules modules_install tools install deb demo shell run bench stage stress fuzz lint check \
	check-rest job-lint job-harness job-newest-linux job-differential job-fuzzer packages clean \
	help survey
