/* SPDX-License-Identifier: GPL-2.0 */
/* What object.c, which links code, shares with the files that link data. */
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

static inline void pju_write_word(u8 *bytes, u64 value, bool big_endian)
{
	for (unsigned int i = 0; i < PJU_WORD_SIZE; i++)
		bytes[big_endian ? PJU_WORD_SIZE - 1 - i : i] = value >> 8 * i;
}

/* constants.c. Makes the wide load at @position point to its symbol. */
int pju_link_address(struct pju_linker *ld, u32 position, u32 symbol_index);
/* Gives the data at @offset in @section a place among the constants or the globals. */
int pju_place_data(struct pju_linker *ld, struct pju_section *section, u64 offset);

/* pointers.c. Once the code is linked: lists the pointers in its data, and places their targets. */
int pju_link_pointers(struct pju_linker *ld);

/* variables.c. Once the data is placed: sets the program's description. */
int pju_describe_globals(struct pju_linker *ld);

#endif
