/* SPDX-License-Identifier: GPL-2.0 */
/* What object.c, which links code, shares with constants.c, which links data. */
#ifndef PJU_LINKER_H
#define PJU_LINKER_H

#include "elf_file.h"
#include "jump_table.h"

/* Where an instruction of the program came from. */
struct pju_origin {
	struct pju_section *section;
	struct pju_word *function;	/* its function's first instruction */
	struct pju_word *word;		/* NULL if the linker added it, */
	u32 added_for;			/* for the sake of this earlier one */
};

struct pju_linker {
	struct pju_elf file;
	struct pju_program *program;
	u32 capacity;			/* of the program, its origins, marks and tables */
	struct pju_origin *origins;
	struct pju_jumps jumps;
};

#define pju_undefined(name) pju_fail(ENOENT, "'%s' is used but not defined in the object", name)

/* Makes the wide load at @position point to its symbol. */
int pju_link_address(struct pju_linker *ld, u32 position, u32 symbol_index);

#endif
