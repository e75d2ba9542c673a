# SPDX-License-Identifier: GPL-2.0
# For Kbuild: links the objects in $(pj-compiler) into one, with gcc's link-time optimisation. That
# drops what only the command uses, the copies of inline functions, and nearly all symbols. On ARM
# and PowerPC, it also drops the relocations of calls. Kbuild itself has this only for clang.

# All that the rest of the module may use.
pj-entries := pj_compile pj_link pj_link_pointers pj_trap pj_image_free pj_$(SRCARCH)_backend

predjit-y += kmod/compiler.o
targets += $(pj-compiler) kmod/compiler.o
$(addprefix $(obj)/,$(pj-compiler)): part-of-module := y
$(addprefix $(obj)/,$(pj-compiler)): modname := predjit

# No DWARF: pahole would turn it into BTF, and the kernel refuses a module if that goes wrong.
pj-lto := -flto -g0
# A short test takes hardly more room than a call of it, and much less time.
pj-lto += $(call cc-option,--param=max-inline-insns-size=3)
$(foreach object,$(pj-compiler),$(eval CFLAGS_$(object) += $(pj-lto)))

pj-optimised := kmod/compiler.o
pj-lto-flags := $(pj-small) $(pj-lto) -flto-partition=one -fwhole-program
# For any other kind of output, gcc would keep every global symbol.
pj-lto-flags += -flinker-output=exec
# Or else -Os would have the parts that are built for speed call memcpy() too.
pj-lto-flags += $(if $(CONFIG_MIPS),-mno-memcpy)

ifneq ($(and $(CONFIG_MIPS),$(filter -mlong-calls,$(KBUILD_CFLAGS_MODULE))),)
include $(PJ_ROOT)/arch/mips/kernel/veneers.mk
endif

quiet_cmd_pj_lto = LTO [M] $@
      cmd_pj_lto = $(CC) $(_c_flags) $(KBUILD_CFLAGS_MODULE) $(pj-lto-flags) -r -nostdlib \
		   $(addprefix -u,$(pj-entries)) -o $@ $(real-prereqs)

$(obj)/$(pj-optimised): $(addprefix $(obj)/,$(pj-compiler)) FORCE
	$(call if_changed,pj_lto)
