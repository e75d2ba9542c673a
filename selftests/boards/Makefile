# SPDX-License-Identifier: GPL-2.0
# Builds for one board and boots it. The top Makefile runs this under "with BOARD", from the top
# folder, with OUTPUT set. Builds print on standard error, leaving standard output to the board.

harness := selftests/boards
module := $(OUTPUT)/module
root := $(OUTPUT)/root
tests := $(OUTPUT)/tests

# Debug information and BTF cost build time, and nothing on the boards reads them.
kbuild := -C $(KDIR) M=$(module) W=1 KCFLAGS='-Werror -g0' CONFIG_DEBUG_INFO_BTF_MODULES=
boot := $(harness)/boot $(BOARD) --root $(root)

# Several "make run" may share one build folder, so they take turns to build.
locked = mkdir -p $(OUTPUT) && flock $(OUTPUT)/lock $(MAKE) -f $(harness)/Makefile $(1) >&2

run: stage
	$(if $(SCRIPT),,$(error name a shell script: make run SCRIPT=file [FILES=folder]))
	$(boot) --tools $(if $(FILES),--data "$$FILES") "$$SCRIPT"

shell: stage
	$(boot) --tools $(if $(FILES),--data "$$FILES")

stage:
	+$(call locked,build-module build-command)

stage-tests: stage
	+$(call locked,build-tests)

# Before 6.13 Kbuild writes beside the sources, so it gets a tree of links to them.
build-module:
	mkdir -p $(module) $(root)/lib/modules
	find $(module) -type l ! -exec test {} -ef $(CURDIR)/{} \; -delete
	cp -rsf $(addprefix $(CURDIR)/,Kbuild include kmod arch) $(module)
	$(MAKE) $(kbuild) modules
	cp -u $(module)/predjit.ko $(root)/lib/modules

build-command:
	CFLAGS='$(CFLAGS) -Werror' $(MAKE) -C tools O=$(OUTPUT)/tools TARGETS=0
	install -CD $(OUTPUT)/tools/predjit $(root)/usr/sbin/predjit

sparse: stage
	+$(call locked,run-sparse)
	echo 'ok sparse'

run-sparse:
	$(MAKE) $(kbuild) C=2 CF=-Wsparse-error modules

.PHONY: run shell sparse run-sparse stage stage-tests build-module build-command
