# SPDX-License-Identifier: GPL-2.0
# The kselftests. They run on a board, as root, with predjit.ko loaded.
#
#   O              where to build
#   KSELFTEST      tools/testing/selftests in a kernel source tree
#   PREDJIT_BUILD  where predjit.ko and its Module.symvers were built
#   KDIR, ARCH, CROSS_COMPILE   as for that build

PJ_ROOT := $(abspath ../..)
OUTPUT := $(abspath $(or $(O),$(PJ_ROOT)/build/kselftests))
PREDJIT_BUILD ?= $(PJ_ROOT)
CLANG ?= clang

include $(PJ_ROOT)/tools/lib/sources.mk
include $(PJ_ROOT)/tools/filter/sources.mk
include ../differential/sources.mk

# Programs that the kernel's authors wrote, for boost to take, from as many as the tree has.
linux-programs := $(addprefix test_,xdp xdp_adjust_tail_shrink l4lb_noinline)
linux-programs += $(shell sed -n 's/^\t"linux_\(\w*\)\.bpf\.o".*/\1/p' linux_test.c)
linux-programs := $(wildcard $(linux-programs:%=$(KSELFTEST)/bpf/progs/%.c))

handler-tests := hook_test list_test fault_test vlan_test gso_test device_test
handler-tests += globals_test
TEST_GEN_PROGS := abi_test classic_test expression_test module_test boost_test \
	boost_calls_test boost_results_test miscompiles_test alignment_test $(handler-tests)
TEST_GEN_PROGS += signatures_test maps_test system_test
TEST_PROGS := xdp_filter_test.sh
TEST_GEN_PROGS_EXTENDED := stress
TEST_GEN_FILES := predjit.ko predjit_test.ko chain.bpf.o helpers.bpf.o frames.bpf.o contend.bpf.o \
	calls.bpf.o handlers.bpf.o $(patsubst %.c,linux_%.bpf.o,$(notdir $(linux-programs)))
TEST_GEN_PROGS += history_test
TEST_GEN_FILES += predjit_crash.ko
TEST_GEN_PROGS += tail_calls_test
TEST_GEN_FILES += tail_calls.bpf.o tail_calls_nested.bpf.o
TEST_GEN_PROGS += packets_test
TEST_GEN_FILES += predjit_packets.ko packets.bpf.o
TEST_GEN_FILES += system.bpf.o
TEST_GEN_PROGS += memory_test
TEST_GEN_PROGS += types_test linux_test
TEST_GEN_FILES += types.bpf.o
TEST_GEN_PROGS += callbacks_test
TEST_GEN_PROGS_EXTENDED += timer_stress
TEST_GEN_FILES += callbacks.bpf.o timers.bpf.o kfunc_callbacks.bpf.o kfunc_callbacks_renamed.bpf.o
TEST_GEN_FILES += globals.bpf.o rate_limit_5.bpf.o rate_limit_100000.bpf.o
TEST_GEN_PROGS += kfuncs_test trampolines_test
TEST_GEN_FILES += kfuncs.bpf.o probes.bpf.o traced.bpf.o tracers.bpf.o

OVERRIDE_TARGETS := 1
include $(KSELFTEST)/lib.mk

CFLAGS += -Wall -Werror -I$(KSELFTEST) $(filter-out -D_GNU_SOURCE,$(pju-cflags)) $(suite-cflags) \
	-I../differential/board -U_GNU_SOURCE -D_GNU_SOURCE=
vpath %.c $(suite-folders) $(addprefix $(PJ_ROOT)/,tools/lib selftests/differential/board kmod/boost)

$(OUTPUT)/%.o: %.c | $(OUTPUT)
	$(CC) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(TEST_GEN_PROGS) $(TEST_GEN_PROGS_EXTENDED): %: %.o \
		$(addprefix $(OUTPUT)/,support.o kernel_jit.o $(notdir $(pju-sources:.c=.o)))
	$(CC) $(LDFLAGS) $^ $(LDLIBS) -o $@

$(OUTPUT)/expression_test: $(patsubst %,$(OUTPUT)/%.o,generate_expression pcap_filter random \
	bytecode print) $(patsubst %.c,$(OUTPUT)/%.o,$(notdir $(pju-sources) $(expression-sources) \
	$(expression-compiler-sources)))
vpath %.c $(addprefix $(PJ_ROOT)/,$(sort $(dir $(expression-sources) $(expression-compiler-sources))))
$(OUTPUT)/expression_test: LDLIBS += -lpcap

$(OUTPUT)/signatures_test: $(OUTPUT)/signatures.o $(OUTPUT)/helper_probe.o
$(OUTPUT)/signatures_test.o $(OUTPUT)/boost_calls_test.o: CFLAGS += -I$(PJ_ROOT)/kmod/boost
$(OUTPUT)/boost_calls_test: $(OUTPUT)/calls.o

network-users := $(addprefix $(OUTPUT)/,$(handler-tests) stress memory_test)
$(network-users): LDLIBS += -lbpf -lelf -lz
$(network-users): $(OUTPUT)/net_support.o \
	$(patsubst tools/lib/%.c,$(OUTPUT)/%.o,$(pju-object-sources))

libbpf-users := $(addprefix $(OUTPUT)/,abi_test boost_test boost_results_test miscompiles_test \
	boost_calls_test stress)
libbpf-users += $(OUTPUT)/history_test
libbpf-users += $(OUTPUT)/packets_test $(OUTPUT)/memory_test
libbpf-users += $(OUTPUT)/types_test $(OUTPUT)/linux_test
libbpf-users += $(OUTPUT)/maps_test $(OUTPUT)/signatures_test $(OUTPUT)/system_test
callback-users := $(OUTPUT)/callbacks_test $(OUTPUT)/timer_stress
libbpf-users += $(callback-users)
$(callback-users) $(OUTPUT)/linux_test: $(OUTPUT)/callback_support.o
libbpf-users += $(OUTPUT)/tail_calls_test
libbpf-users += $(OUTPUT)/kfuncs_test $(OUTPUT)/trampolines_test
$(libbpf-users): $(OUTPUT)/bpf_support.o
$(libbpf-users): LDLIBS += -lbpf -lelf -lz

$(OUTPUT)/boost_results_test $(OUTPUT)/linux_test: $(OUTPUT)/test_run.o
$(OUTPUT)/types_test $(OUTPUT)/linux_test: $(OUTPUT)/transcript.o
$(OUTPUT)/maps_test $(OUTPUT)/stress: $(OUTPUT)/map_support.o $(OUTPUT)/map_races.o
$(OUTPUT)/tail_calls_test $(OUTPUT)/stress: $(OUTPUT)/chain_support.o
$(OUTPUT)/stress: $(OUTPUT)/chain_races.o

big-endian = $(shell $(CC) -dM -E - </dev/null | grep '__BYTE_ORDER__.*BIG')
# The host's C library picks its headers by the host's name.
bpf-cc = $(CLANG) -target $(if $(big-endian),bpfeb,bpfel) -mcpu=$(bpf-cpu) -O2 -g \
	$(CPPFLAGS) -Iprogs -D__$(shell uname -m)__ -idirafter /usr/include/$(shell gcc -print-multiarch)

bpf-cpu := v3
# Linux 6.12's PPC32 JIT loses some 32-bit moves.
$(OUTPUT)/calls.bpf.o $(OUTPUT)/chain.bpf.o $(OUTPUT)/frames.bpf.o: bpf-cpu := v2
$(OUTPUT)/callbacks.bpf.o $(OUTPUT)/timers.bpf.o: bpf-cpu := v2
$(OUTPUT)/callbacks.bpf.o $(OUTPUT)/timers.bpf.o $(OUTPUT)/kfunc_callbacks.bpf.o: progs/callbacks.h
$(OUTPUT)/tail_calls.bpf.o $(OUTPUT)/tail_calls_nested.bpf.o: bpf-cpu := v2
$(OUTPUT)/tail_calls.bpf.o $(OUTPUT)/tail_calls_nested.bpf.o: $(wildcard progs/tail_calls.*)
$(OUTPUT)/contend.bpf.o: progs/contend.h
$(OUTPUT)/kfuncs.bpf.o: progs/kfuncs.h
$(OUTPUT)/system.bpf.o: progs/system.h
$(OUTPUT)/types.bpf.o: progs/types.h
$(OUTPUT)/handlers.bpf.o: progs/handlers.h
$(OUTPUT)/globals.bpf.o: progs/globals.h

$(OUTPUT)/rate_limit_%.bpf.o: $(PJ_ROOT)/examples/rate_limit.c | $(OUTPUT)
	$(bpf-cc) -Wall -Werror -DRATE=1 -DBURST=$* -c $< -o $@

$(OUTPUT)/kfunc_callbacks_renamed.bpf.o: progs/kfunc_callbacks.bpf.c progs/callbacks.h | $(OUTPUT)
	$(bpf-cc) -Wall -Werror -DRENAMED -c $< -o $@

$(OUTPUT)/%.bpf.o: progs/%.bpf.c | $(OUTPUT)
	$(bpf-cc) -Wall -Werror -c $< -o $@

# The tests of loops and timers are tracing programs that ignore their context. They become tc's.
$(OUTPUT)/linux_%.bpf.o: $(KSELFTEST)/bpf/progs/%.c $(OUTPUT)/uapi/linux/bpf.h
	sed 's/^SEC("fentry.*/SEC("tc")/' $< | $(bpf-cc) -w -I$(<D) -I$(KSELFTEST)/bpf \
		-I$(OUTPUT)/uapi -c -xc - -o $@

# The host's may be too old for them.
$(OUTPUT)/uapi/linux/bpf.h: $(KSELFTEST)/../../include/uapi/linux/bpf.h
	install -D -m 644 $< $@

$(OUTPUT)/predjit.ko: $(PREDJIT_BUILD)/predjit.ko | $(OUTPUT)
	cp $< $@

# Before 6.13 Kbuild writes beside the sources, so it gets links to them.
$(OUTPUT)/predjit_test.ko: $(wildcard module/* $(PJ_ROOT)/include/*/predjit.h) \
			   $(PJ_ROOT)/include/uapi/linux/predjit.h \
			   $(wildcard $(PJ_ROOT)/kmod/boost/probe_packet.[ch]) | $(OUTPUT)
	cp -rsf $(CURDIR)/module $(OUTPUT)
	env -u CC -u CFLAGS -u CPPFLAGS -u LDFLAGS -u O MAKEFLAGS= \
		make -s -C $(KDIR) M=$(OUTPUT)/module ARCH=$(ARCH) CROSS_COMPILE=$(CROSS_COMPILE) \
		PJ_ROOT=$(PJ_ROOT) KBUILD_EXTRA_SYMBOLS=$(PREDJIT_BUILD)/Module.symvers \
		W=1 KCFLAGS='-Werror -g0' CONFIG_DEBUG_INFO_BTF_MODULES= modules
	cp $(OUTPUT)/module/predjit_test.ko $@

$(OUTPUT)/predjit_packets.ko $(OUTPUT)/predjit_crash.ko: $(OUTPUT)/predjit_test.ko
	cp $(OUTPUT)/module/$(@F) $@

$(OUTPUT):
	mkdir -p $@

-include $(wildcard $(OUTPUT)/*.d)
