# SPDX-License-Identifier: GPL-2.0
# For kmod/lto.mk. A module is out of jal's reach of the kernel, so Kbuild has every call go through
# a register, at twice the size. The compiler mostly calls itself: it gets jal, and a veneer for
# each function of the kernel's that it calls.

pj-optimised := kmod/compiler-near.o
pj-lto-flags += -mno-long-calls
targets += $(pj-optimised)

pj-callees = $(sort $(filter $(shell $(NM) -u $<),$(shell $(OBJDUMP) -r $< | grep R_MIPS_26)))

quiet_cmd_pj_veneers = VENEERS $@
      cmd_pj_veneers = $(CC) $(a_flags) -DCALLEES='$(pj-callees)' -r -nostdlib \
		       $(addprefix -Wl$(comma)--wrap=,$(pj-callees)) -o $@ $(real-prereqs)

$(obj)/kmod/compiler.o: $(obj)/$(pj-optimised) $(PJ_ROOT)/arch/mips/kernel/veneers.S FORCE
	$(call if_changed,pj_veneers)
