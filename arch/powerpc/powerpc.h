/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Shared by the parts of the PowerPC back end. On a 64-bit CPU the high half of
 * a register that holds a 32-bit value may be anything. An absent first operand
 * of addi, isel or an access reads as zero.
 */
#ifndef PJ_POWERPC_H
#define PJ_POWERPC_H

#include "back/select.h"

enum { PW_R0, PW_SP, PW_TOC, PW_R3, PW_R12 = 12 };

#define PW_FLAG_REGISTERS 5		/* the volatile fields of the condition register */

enum pw_opcode {
	PW_LAST_PSEUDO_OPCODE = PJ_LAST_PSEUDO_OPCODE,
#define ROW(opcode, ...) opcode
#include "opcodes.h"
#undef ROW
};

/* A compare sets one bit for each outcome. Does @cond hold if its bit is set, rather than clear? */
static inline bool pw_tests_set_bit(unsigned int cond)
{
	return hweight32(cond & PJ_OUTCOMES) == 1;
}

/* encode.c */
extern const struct pj_opcode pw_opcodes[];
void pw_encode(const struct pj_minsn *insn, s32 distance, u32 *words);
u32 pw_relocate(u32 word, u64 at, u64 destination);

/* bits.c */
void pw_select_bits(struct pj_selector *s, struct pj_node *n);
bool pw_clears_high_half(const struct pj_mfunction *f, u32 vreg);
bool pw_is_redundant(const struct pj_mfunction *f, const struct pj_minsn *insn);

/* conditions.c */
unsigned int pw_compare(struct pj_selector *s, struct pj_node *condition);
void pw_select_compare(struct pj_selector *s, struct pj_node *n);
void pw_choose(struct pj_selector *s, struct pj_node *n, struct pj_node *condition,
	       struct pj_node *yes, struct pj_node *no);
bool pw_fuse_compare(const struct pj_mfunction *f, const struct pj_minsn *compare,
		     struct pj_minsn *producer);

/* select.c */
void pw_select(struct pj_selector *s, struct pj_node *n);

#endif
