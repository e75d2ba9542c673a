/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Indirect jumps (gotox), which clang 22 makes of switches and computed gotos.
 * The module takes none, so jump_targets.c finds where each one can lead, and
 * jump_tree.c replaces it with compares.
 */
#ifndef PJU_JUMP_TABLE_H
#define PJU_JUMP_TABLE_H

#include "insn.h"
#include "program.h"

/* The address of the label at instruction @position, as the program sees it. It is never 0. */
#define PJU_LABEL_ADDRESS(position) (((position) + 1) * sizeof(struct bpf_insn))

/* An array of 64-bit labels among the program's constants. */
struct pju_jump_table {
	u32 offset, length;
	u16 live;			/* the registers that are live at its labels */
	bool escapes;			/* it serves more than the jumps that index it */
	u32 trees[BPF_REG_10 + 1];	/* by register: where its compares start, or 0 */
};

/* What is known of one instruction. The linker sets the first four fields. */
struct pju_mark {
	/* For a wide load, the table that it points to. For a gotox, the one that it indexes. */
	struct pju_jump_table *table;
	bool starts_function;
	bool is_label;			/* the constants hold its address */
	bool escapes;			/* a label that any gotox of its function may take */

	bool starts_block;
	u16 live;			/* registers, before it runs */
	/* For a gotox with a table: */
	u8 index;			/* the register that holds the entry's offset */
	u32 load;			/* where the entry is loaded */
};

struct pju_jumps {
	struct pju_program *program;
	u32 count;			/* of marks, and of instructions as they were linked */
	struct pju_mark *marks;
	struct pju_jump_table *tables;
	u32 table_count;
};

/* The instruction that entry @index of @table leads to, or PJ_NO_INSN. */
u32 pju_table_target(const struct pju_jumps *jumps, const struct pju_jump_table *table, u32 index);

/* Completes the marks and the tables. */
int pju_find_jump_targets(struct pju_jumps *jumps);

/* Makes each gotox a jump to compares at the program's end, so that no instruction moves. */
int pju_build_jump_trees(struct pju_jumps *jumps);

#endif
