# SPDX-License-Identifier: GPL-2.0
# The differential tester, built in $(O)/FLAVOUR/difftest.
#
#   make fast      optimised, for long runs
#   make tuned     optimised as a whole and from a profile, for the longest
#   make asan      with ASan and UBSan
#   make debug     unoptimised, the quickest to rebuild
#   make coverage  counting the compiler's lines for gcov
#   make libfuzzer ../fuzz/fuzz_compiler.c instead, in $(O)/libfuzzer
#   make objects   clang's objects for the suite of that name, in $(O)/objects
#   make cases     the same for "cases", in $(O)/cases
#   make csmith    the same for "csmith": CSMITH_COUNT seeds from CSMITH_SEED, in $(O)/csmith
#   make check     a seeded slice of every suite, as TAP

PJ_ROOT ?= $(abspath ../../..)
override O := $(abspath $(or $(O),$(PJ_ROOT)/build/host))
CLANG ?= clang-19
VECTORS ?= $(PJ_ROOT)/../shared/vectors

include $(PJ_ROOT)/kmod/compiler/sources.mk
include $(PJ_ROOT)/tools/lib/sources.mk
include ../sources.mk
include sources.mk

compiler-sources := $(pj-compiler-sources) $(call pj-backend-sources,*) $(decoder-sources)
tester-sources := $(suite-sources) $(pju-sources) $(pju-object-sources) $(pju-target-sources) \
	$(pju-listing-sources) $(host-sources)
tester-objects := $(tester-sources:%.c=$(O)/fast/%.o)
host-suites := linux_cases.o out_of_memory.o kernel_forms.o helper_examples.o many_calls.o
host-suites += private_forms.o tail_calls.o
libraries := -lpcap -lcapstone -lbpf -lelf -lz

WERROR ?= -Werror
cflags := -g -Wall $(WERROR) -MMD -MP $(pju-cflags) $(suite-cflags)
flavours := fast asan debug coverage
fast-flags := -O2
asan-flags := -O1 -fsanitize=address,undefined -fno-sanitize-recover=all
debug-flags := -O0
coverage-flags := -O0 --coverage
libfuzzer-flags := $(asan-flags) -fsanitize=fuzzer

# The runners use no library, and only the oldest instructions of their family.
runner-arm := arm-linux-gnueabi-gcc -march=armv5te -marm
runner-thumb2 := arm-linux-gnueabi-gcc -march=armv7-a -mthumb
runner-mips := mips-linux-gnu-gcc -march=mips32 -mno-abicalls -G0
runner-mipsel := mipsel-linux-gnu-gcc -march=mips32 -mno-abicalls -G0
runner-mips64el := mips64el-linux-gnuabi64-gcc -march=mips64 -mno-abicalls -G0
runner-mips64 := $(runner-mips64el) -EB
runner-ppc32 := powerpc-linux-gnu-gcc -mcpu=powerpc -msoft-float -msdata=none
runner-ppc64le := powerpc64le-linux-gnu-gcc -mcpu=power7 -mno-vsx -mno-altivec
runners := $(addprefix $(O)/runner-,arm thumb2 mips mipsel mips64 mips64el ppc32 ppc64le)
runner-base = $(if $(findstring 64,$*),0x210000000,0x10000000)
runner-family = $(if $(findstring mips,$*),mips,$(if $(findstring ppc,$*),powerpc,arm))

.PHONY: $(flavours) tuned libfuzzer runners objects cases csmith check
$(flavours): %: $(O)/%/difftest runners
runners: $(runners)

$(runners): $(O)/runner-%: $(wildcard runner/* ../reference/heap*) $(wildcard ../reference/mock*.h)
	@mkdir -p $(@D)
	$(runner-$*) -O2 -funroll-loops -Wall -Werror -ffreestanding -fno-pic -static \
		-fno-stack-protector -nostdlib $(pju-cflags) $(suite-cflags) -DRUNNER_BASE=$(runner-base) \
		-Wl,-Ttext-segment=$(runner-base),-e,_start,-z,noexecstack \
		$(filter %.c,$^) runner/$(runner-family).S -o $@

# NAME.vN.OL.o is NAME.c for -mcpu=vN at -OL.
C_PROGRAMS ?= 12
LEVELS ?= v1.O2 v2.Os v3.O1 v4.O2
workloads := $(wildcard $(addprefix $(PJ_ROOT)/selftests/bench/workloads/,*.c extra/*.c))
names := $(basename $(notdir $(workloads))) $(addprefix random,$(shell seq $(C_PROGRAMS)))
vpath %.c $(sort $(dir $(workloads)))
vpath %.pcap $(sort $(dir $(workloads)))

objects: $(foreach level,$(LEVELS),$(names:%=$(O)/objects/%.$(level).o)) \
	 $(patsubst %.c,$(O)/objects/%.pcap,$(notdir $(workloads)))

$(O)/objects/%.pcap: %.pcap
	@mkdir -p $(@D)
	cp $< $@

$(O)/objects/random%.c: random_c.py
	@mkdir -p $(@D)
	./$< $* >$@

.SECONDARY:
.DELETE_ON_ERROR:
clang-for = $(CLANG) -target $(if $(findstring v2,$(1)),bpfeb,bpfel) -mcpu=$(subst ., -,$(1)) -w \
	-DAS_RAW -I$(PJ_ROOT)/selftests/bench/workloads

define level
$(O)/objects/%.$(1).o: %.c
	@mkdir -p $$(@D)
	$(call clang-for,$(1)) -c $$< -o $$@

$(O)/objects/%.$(1).o: $(O)/objects/%.c
	$(call clang-for,$(1)) -c $$< -o $$@
endef
$(foreach name,$(LEVELS),$(eval $(call level,$(name))))

cases := $(O)/cases
case-orders := bpfel bpfeb
include ../suites/cases.mk
cases: $(case-files)

CSMITH_SEED ?= 1
CSMITH_COUNT ?= 8
csmith: $(O)/csmith/seeds-$(CSMITH_SEED)-$(CSMITH_COUNT)
$(O)/csmith/seeds-%: csmith.py
	rm -rf $(@D)
	./csmith.py $(@D) $(subst -, ,$*)
	touch $@

# Linux's cases are read from its source, which the board harness unpacks.
linux-source = $(shell bash -c '. ../../boards/lib.sh; . ../../boards/kernel.sh; kernel_excerpt')
$(O)/test_bpf_table.h:
	@mkdir -p $(@D)
	cd $(or $(KSRC),$(linux-source)) && \
	{ sed -n '/^#define BPF_REG_ARG1/,/^#define BPF_SIZEOF/{/^static/,/^}/d;/BPF_SIZEOF/d;p}' \
		include/linux/filter.h && \
	  sed -n '/^#define MAX_SUBTESTS/,/^static struct net_device dev/{/net_device/d;p}' \
		lib/test_bpf.c; } >$@

$(O)/fast/selftests/differential/host/linux_cases.o: $(O)/test_bpf_table.h
$(O)/fast/selftests/differential/host/linux_cases.o: cflags += -isystem $(O) -O0 -g0
$(O)/fast/selftests/differential/host/linux_cases.o: fast-flags :=

define flavour
$(O)/$(1)/%.o: $(PJ_ROOT)/%.c
	@mkdir -p $$(@D)
	$$(CC) $$(cflags) $$($(1)-flags) -c $$< -o $$@

# Only the compiler is under test, so every flavour shares the optimised tester.
$(O)/$(1)/difftest: $(compiler-sources:%.c=$(O)/$(1)/%.o) $(tester-objects) \
		    $(addprefix $(O)/fast/selftests/differential/host/,difftest.o $(host-suites))
	$$(CC) $$($(1)-flags) -Wl,--wrap=calloc $$^ $(libraries) -o $$@
endef
$(foreach name,$(flavours) tuned libfuzzer,$(eval $(call flavour,$(name))))

# Both builds go to one folder, where gcc finds each object's profile beside it.
tuned: runners
	rm -rf $(O)/tuned
	$(MAKE) $(O)/tuned/difftest tuned-flags='-O2 -fprofile-generate'
	$(O)/tuned/difftest --suite raw,boost,mutants,classic,expansions --count 100 --sample 4 >/dev/null
	find $(O)/tuned -type f ! -name '*.gcda' -delete
	$(MAKE) $(O)/tuned/difftest tuned-flags='-O2 -fprofile-use -flto=auto'

libfuzzer: $(O)/libfuzzer/fuzz_compiler runners
# Watching compares takes a quarter of the time, and helps only where the input's bytes are read.
$(patsubst %.c,$(O)/libfuzzer/%.o,$(filter-out kmod/compiler/front/% kmod/boost/%,$(compiler-sources))): \
	cflags += -fno-sanitize-coverage=trace-cmp
$(O)/libfuzzer/%: private CC := $(CLANG)
$(O)/fast/selftests/differential/fuzz/fuzz_compiler.o: cflags += -I.
$(O)/libfuzzer/fuzz_compiler: $(compiler-sources:%.c=$(O)/libfuzzer/%.o) $(tester-objects) \
			      $(O)/fast/selftests/differential/fuzz/fuzz_compiler.o
	$(CC) $(libfuzzer-flags) $^ $(libraries) -o $@

-include $(shell find $(O) -name '*.d' 2>/dev/null)

# Every CPU level takes the suites that depend on it; the others need one target of each kind.
levels := armv6,armv7,mips32r1,mips64r1,ppc32-classic,ppc64le-base
folders := $(if $(VECTORS),--vectors $(VECTORS)) \
	$(foreach suite,objects cases csmith,--$(suite) $(O)/$(suite))
generated := raw,boost,mutants,frames,classic,expressions

check: fast asan objects cases csmith
	@status=0; \
	$(O)/asan/difftest --target arm,mips,ppc64le $(folders) --count 25 \
		--suite refusals,promises,kernel-forms,$(generated),expansions,callbacks,out-of-memory || status=1; \
	$(O)/fast/difftest --target boards $(folders) --seed 1000 --count 60 \
		--suite helpers,cases,budget,csmith,$(generated) || status=1; \
	$(O)/fast/difftest --target boards --suite expansions --count 500 --sample 4 || status=1; \
	$(O)/fast/difftest --target armv5,ppc32,ppc64le --suite callbacks --count 150 --sample 4 || status=1; \
	$(O)/fast/difftest --target boards --no-ir --suite tail-calls --count 60 || status=1; \
	$(O)/fast/difftest --target boards $(folders) --count 100 --sample 5 \
		--suite miscompiles,objects || status=1; \
	$(O)/fast/difftest --target boards --no-ir --suite operations,linux || status=1; \
	$(O)/fast/difftest --target armv5,mips,ppc32 --no-ir --suite shapes,many-calls || status=1; \
	$(O)/fast/difftest --target $(levels) $(folders) --no-ir --seed 2000 --count 100 \
		--suite vectors,operations,raw,classic || status=1; \
	$(O)/fast/difftest --target arm,mips,ppc64le --ir-only --seed 3000 --count 200 \
		--suite raw,boost,mutants,classic || status=1; \
	exit $$status
