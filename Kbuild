# SPDX-License-Identifier: GPL-2.0

PJ_ROOT := $(src)
include $(PJ_ROOT)/kmod/compiler/sources.mk

# The most generated code, in KiB. PowerPC holds that much memory for as long as it has the module.
PREDJIT_RESERVE_KB ?= $(if $(CONFIG_PPC),768,4096)

ifeq ($(call pj-backend-sources,$(SRCARCH)),)
$(error predjit generates code for 32-bit ARM, MIPS and PowerPC, not for $(SRCARCH))
endif

obj-m := predjit.o

pj-compiler := $(patsubst %.c,%.o,$(pj-compiler-sources) $(call pj-backend-sources,$(SRCARCH)))

predjit-y := $(addprefix kmod/,main.o device.o program.o reserve.o routines.o skb.o run.o)
predjit-y += kmod/symbols.o kmod/globals.o
predjit-y += $(addprefix kmod/net/,hook.o link.o handler.o datapath.o gso.o judge.o vlan.o)
predjit-y += $(if $(and $(CONFIG_IFB),$(CONFIG_NET_CLS_ACT)),kmod/net/ifb.o)
predjit-y += arch/$(SRCARCH)/kernel/cpu.o
predjit-$(CONFIG_BPF_SYSCALL) += $(addprefix kmod/boost/,boost.o describe.o helpers.o probe.o)
predjit-$(CONFIG_BPF_SYSCALL) += $(addprefix kmod/boost/,decode.o calls.o depth.o proof.o)
predjit-$(CONFIG_BPF_SYSCALL) += $(addprefix kmod/boost/,maps.o describe_map.o probe_map.o)
predjit-$(CONFIG_BPF_SYSCALL) += $(addprefix kmod/boost/,hash_layout.o trie_layout.o map_proof.o)
predjit-$(CONFIG_BPF_SYSCALL) += $(addprefix kmod/boost/,signatures.o helper_probe.o types.o)
predjit-$(CONFIG_BPF_SYSCALL) += $(addprefix kmod/boost/,packet_layout.o packet_proofs.o)
predjit-$(CONFIG_BPF_SYSCALL) += kmod/boost/probe_packet.o
predjit-$(CONFIG_BPF_SYSCALL) += $(addprefix kmod/boost/,shortcuts.o report.o history.o)
predjit-$(CONFIG_BPF_SYSCALL) += kmod/boost/callbacks.o
predjit-$(CONFIG_BPF_SYSCALL) += $(addprefix kmod/boost/,system.o redirect.o)
predjit-$(CONFIG_BPF_SYSCALL) += $(addprefix kmod/boost/,entry.o tail_calls.o)
predjit-$(CONFIG_BPF_SYSCALL) += arch/$(SRCARCH)/kernel/stub.o
predjit-$(CONFIG_BPF_SYSCALL) += kmod/boost/kfuncs.o $(if $(CONFIG_PPC64),arch/powerpc/kernel/calls.o)
predjit-$(CONFIG_BPF_SYSCALL) += $(if $(CONFIG_PPC),arch/powerpc/kernel/trampolines.o)

ccflags-y := -I$(PJ_ROOT)/kmod/compiler -I$(PJ_ROOT)/kmod -I$(PJ_ROOT)/include
ccflags-y += -DPJ_RESERVE_KB=$(PREDJIT_RESERVE_KB)

# Boards have little flash. Only what each packet runs, and the compiler's core, is built for speed.
pj-fast := kmod/program.o kmod/routines.o kmod/skb.o
pj-fast += $(addprefix kmod/net/,datapath.o judge.o vlan.o)
# ARM compiles in the fewest instructions, and does without.
pj-fast += $(if $(CONFIG_ARM),,kmod/compiler/ir/%)
pj-small := -Os
# gcc would restore registers through routines that only a kernel built for size has. They all
# end with r31, so it cannot if that register is taken.
pj-small += $(if $(CONFIG_PPC32),$(call cc-option,-ffixed-r31))
$(foreach object,$(filter-out $(pj-fast),$(predjit-y) $(pj-compiler)), \
	$(eval CFLAGS_$(object) += $(pj-small)))
# A canary for the fault word, which is no array, would cost every packet.
CFLAGS_kmod/net/datapath.o += -fno-stack-protector
ccflags-y += -fno-ident
ccflags-$(CONFIG_MIPS) += $(call cc-option,-Wa$(comma)-mno-pdr)

# Tracing stubs would cost every packet, and every step of the compiler.
ccflags-remove-y := $(CC_FLAGS_FTRACE)
# That leaves PowerPC's objtool nothing to do, and it crashes on text without contents.
OBJECT_FILES_NON_STANDARD := y

# The kernel's plugins and sanitizers are not made for gcc's link-time optimisation.
pj-instrumented := $(GCC_PLUGINS_CFLAGS) $(CONFIG_KASAN) $(CONFIG_KCSAN) $(CONFIG_UBSAN)
pj-instrumented += $(CONFIG_KCOV) $(CONFIG_GCOV_KERNEL)
pj-has-lto := $(and $(CONFIG_CC_IS_GCC),$(call cc-option,-flto),y)
PREDJIT_LTO ?= $(if $(strip $(pj-instrumented)),n,$(pj-has-lto))
ifeq ($(PREDJIT_LTO),y)
include $(PJ_ROOT)/kmod/lto.mk
else
predjit-y += $(pj-compiler)
endif
