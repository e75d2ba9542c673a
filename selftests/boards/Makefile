# SPDX-License-Identifier: GPL-2.0
# Builds for one board and boots it. The top Makefile runs this under "with BOARD", from the top
# folder, with OUT set. Standard output is left to the board.

# Settings reach the other Makefiles through the environment, where they override nothing.
MAKEOVERRIDES :=

harness := selftests/boards
module := $(OUT)/module
root := $(OUT)/root
tests := $(OUT)/tests
demo := $(OUT)/demo

# Debug information and BTF cost build time, and nothing on the boards reads them.
kbuild := -C $(KDIR) M=$(module) W=1 KCFLAGS='-Werror -g0' CONFIG_DEBUG_INFO_BTF_MODULES=
boot := $(harness)/boot $(BOARD) --root $(root)
bench := selftests/bench/bench.py
byte-order = $(if $(filter 4321,$(shell echo __BYTE_ORDER__ | $(CC) -E -P -)),eb,el)
with-musl := $(if $(MUSL_CC),CC=$(MUSL_CC) CPPFLAGS= LDFLAGS='-static -s')
strip-modules = $(if $(STRIP_MODULES),$(harness)/strip-modules $(CROSS_COMPILE) $(1))

test-files := --copy selftests/bench/workloads:/workloads \
	$(if $(VECTORS),--copy $(VECTORS):/vectors)
collections := kernel differential/board command $(filter openwrt,$(BOARD))

export PREDJIT_BUILD := $(module)
export KSELFTEST := $(KSRC)/tools/testing/selftests

# Several "make run" may share one build folder, so they take turns to build. The build's words are
# shown only if it fails: a static link always warns of the C library's name lookups.
build = echo '  BUILD   $(BOARD): $(1)' >&2; mkdir -p $(OUT); \
	log=$$(flock $(OUT)/lock $(MAKE) -j$$(nproc) -f $(harness)/Makefile $(1:%=build-%) 2>&1) || \
	{ printf '%s\n' "$$log" >&2; false; }

run: stage
	$(if $(SCRIPT),,$(error name a shell script: make run SCRIPT=file [FILES=folder]))
	$(boot) --tools $(if $(FILES),--data "$$FILES") "$$SCRIPT"

shell: stage
	$(boot) --tools $(if $(FILES),--data "$$FILES")

# When ARM frees a module or a BPF image, it flushes the TLB page by page across all of memory,
# which is slow to emulate. So the tests get little.
test-memory := $(if $(filter arm,$(ARCH)),--memory 256)

check: stage-tests
	$(harness)/run-kselftests $(BOARD) $(tests) --root $(root) --tools $(test-files) \
		$(test-memory) --timeout $(or $(TIMEOUT),1800)

low-memory: stage
	echo ./low_memory.sh | $(boot) --memory 64 \
		$(foreach file,low_memory.sh tap.sh,--copy selftests/command/$(file):/data/$(file)) /dev/stdin

oops: stage-tests
	echo ./oops.sh | $(boot) --allow-oops --root $(tests) $(test-memory) \
		$(foreach file,oops.sh tap.sh,--copy selftests/command/$(file):/data/$(file)) /dev/stdin

module-size: stage
	$(harness)/module-size $(module)/predjit.ko

command-size:
	selftests/command/size.sh $(OUT)/router

debian:
	+$(call build,module pin)
	selftests/debian/check $(BOARD) $(OUT)

stress: stage-tests
	echo 'cd /kselftest/kernel && $(addprefix PREDJIT_ROUNDS=,$(ROUNDS)) ./stress' | \
		$(boot) --root $(tests) $(test-memory) --timeout 86400 /dev/stdin

survey: stage
	selftests/survey/survey $(OUT)

stress-timers: stage-tests
	echo 'cd /kselftest/kernel && $(addprefix PREDJIT_ROUNDS=,$(ROUNDS)) ./timer_stress' | \
		$(boot) --root $(tests) $(test-memory) $(if $(filter powerpc,$(ARCH)),--smp 2) \
		--timeout 86400 /dev/stdin

bench: stage
	$(bench) $(OUT) $(if $(WORKLOADS),--workloads "$$WORKLOADS") $(BENCH)

# The count gets a build folder of its own, so that it leaves the user's bench.tsv alone.
demo: stage
	mkdir -p $(demo)
	ln -sfn ../root ../module $(demo)
	$(CLANG) -target bpf$(byte-order) -O2 -g -mcpu=v3 -DAS_RAW -Iselftests/bench/workloads \
		-c -o $(demo)/flood.o $(harness)/demo/flood.c
	$(boot) --data $(harness)/demo --copy $(demo)/flood.o:/data/flood.o $(harness)/demo/demo.sh
	$(bench) $(demo) --workloads $(harness)/demo

stage:
	+$(call build,module command)

stage-tests: stage
	+$(call build,tests)

# Before 6.13 Kbuild writes beside the sources, so it gets a tree of links to them. What a plain
# "make" has left among the sources is for another kernel, and must not be linked.
build-module:
	mkdir -p $(module) $(root)/lib/modules
	find $(module) -xtype l -delete
	cp -rsf $(addprefix $(CURDIR)/,Kbuild include kmod arch) $(module)
	find $(module) -type l \( -name '*.o' -o -name '.*' \) -delete
	$(MAKE) $(kbuild) modules
	cp -u $(module)/predjit.ko $(root)/lib/modules
	$(call strip-modules,$(root))

build-command:
	CFLAGS='$(CFLAGS) -Werror' $(with-musl) $(MAKE) -C tools O=$(OUT)/tools
	install -CD $(OUT)/tools/predjit $(root)/usr/sbin/predjit

build-pin:
	$(MAKE) -C selftests/command O=$(OUT)/selftests/command $(OUT)/selftests/command/pin

# The layout that the kernel's own "make kselftest-install" leaves.
build-tests:
	rm -rf $(tests)
	install -D -t $(tests)/kselftest $(KSELFTEST)/run_kselftest.sh
	install -D -t $(tests)/kselftest/kselftest $(KSELFTEST)/kselftest/*.sh
	set -e; for name in $(collections); do \
		set -- -C selftests/$$name O=$(OUT)/selftests/$$name; \
		$(MAKE) "$$@" DESTDIR=$(tests) INSTALL_PATH=$(tests)/kselftest/$$name install; \
		$(MAKE) "$$@" COLLECTION=$$name emit_tests >>$(tests)/kselftest/kselftest-list.txt; \
	done
	$(call strip-modules,$(tests))

sparse: stage
	+$(call build,sparse)
	echo 'ok sparse'

build-sparse:
	$(MAKE) $(kbuild) C=2 CHECK=$(CURDIR)/$(harness)/sparse modules

.PHONY: run shell check low-memory stress stress-timers survey bench demo sparse stage stage-tests
.PHONY: oops command-size build-sparse build-module build-command build-tests
.PHONY: debian build-pin module-size
