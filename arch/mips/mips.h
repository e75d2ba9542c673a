/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Shared by the parts of the MIPS back end. On MIPS64 a 32-bit value is always
 * kept sign-extended, as 32-bit instructions demand. An absent operand is $zero.
 */
#ifndef PJ_MIPS_H
#define PJ_MIPS_H

#include "back/select.h"

enum { MI_ZERO, MI_AT, MI_V0, MI_V1, MI_A0, MI_T9 = 25, MI_SP = 29, MI_RA = 31 };

#define MI_SEGMENT_BITS	28		/* of an address, that j and jal can change */

enum mi_opcode {
	MI_LAST_PSEUDO_OPCODE = PJ_LAST_PSEUDO_OPCODE,
#define ROW(opcode, ...) opcode
#include "opcodes.h"
#undef ROW
};

/* encode.c */
extern const struct pj_opcode mi_opcodes[];
void mi_encode(const struct pj_minsn *insn, s32 distance, u32 *words);
u32 mi_relocate(u32 word, u64 at, u64 destination);

/* conditions.c */
void mi_select_branch(struct pj_selector *s, struct pj_node *n);
void mi_select_compare(struct pj_selector *s, struct pj_node *n);
void mi_select_choice(struct pj_selector *s, struct pj_node *n);

/* select.c */
void mi_select(struct pj_selector *s, struct pj_node *n);

#endif
