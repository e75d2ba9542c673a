# SPDX-License-Identifier: GPL-2.0
# The library that the command and the tests share. Paths are relative to $(PJ_ROOT).

pju-cflags := -D_GNU_SOURCE $(addprefix -I$(PJ_ROOT)/,tools/lib kmod/compiler include/uapi)

pju-sources := $(addprefix tools/lib/,error.c program.c text.c offsets.c insn.c notation.c device.c)
# These need libelf and libbpf.
pju-object-sources := $(addprefix tools/lib/,elf_file.c object.c constants.c jump_targets.c \
	jump_tree.c lines.c signature.c pointers.c variables.c)
# This needs Capstone, unless WITHOUT_CAPSTONE is defined.
pju-listing-sources := tools/lib/disassemble.c
# These need the compiler with every back end.
pju-target-sources := tools/lib/target.c tools/lib/dump_ir.c
