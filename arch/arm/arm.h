/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Shared by the parts of the ARM back end, which is for ARMv5TE to ARMv7-A.
 *
 * Data processing has the operands Rn, Rm and Rs. Without Rm, its second operand
 * is k.imm. Otherwise it is Rm, shifted by Rs or k.count; k.shift is the IR's shift op.
 */
#ifndef PJ_ARM_H
#define PJ_ARM_H

#include "back/select.h"

enum { A32_IP = 12, A32_SP, A32_LR, A32_PC };

/* The program counter reads as this many bytes past the instruction. */
#define A32_PC_AHEAD	8

/* With a signed < or >=: the condition looks at the sign flag alone, as mi and pl do. */
#define A32_SIGN_ONLY	(2 * PJ_SIGNED)

enum a32_opcode {
	A32_LAST_PSEUDO_OPCODE = PJ_LAST_PSEUDO_OPCODE,
#define ROW(opcode, ...) opcode
#include "opcodes.h"
#undef ROW
};

/* encode.c */
extern const struct pj_opcode a32_opcodes[];
bool a32_fits(u32 value);
void a32_encode(const struct pj_minsn *insn, s32 distance, u32 *words);
u32 a32_relocate(u32 word, u64 at, u64 destination);

static inline bool a32_is_immediate(const struct pj_node *n)
{
	return pj_is_const(n) && a32_fits(n->imm);
}

/* Is @n a constant that fits only if the opposite instruction takes its negative? */
static inline bool a32_is_negated_immediate(const struct pj_node *n)
{
	return pj_is_const(n) && !a32_fits(n->imm) && a32_fits(-n->imm);
}

/* Where the lowest bits of @value that one immediate can hold start. */
static inline unsigned int a32_lowest_chunk(u32 value)
{
	return value ? ALIGN_DOWN(__ffs(value), 2) : 0;
}

/* operand.c */
bool a32_is_shift(const struct pj_node *n);
struct pj_pattern a32_data(enum a32_opcode opcode, struct pj_node *first, struct pj_node *second);
struct pj_pattern a32_either_way(enum a32_opcode opcode, enum a32_opcode reversed,
				 struct pj_node *a, struct pj_node *b);
struct pj_pattern a32_match(struct pj_selector *s, struct pj_node *n);

/* conditions.c */
unsigned int a32_compare(struct pj_selector *s, struct pj_node *condition);
void a32_make_if(struct pj_selector *s, struct pj_node *n, struct pj_pattern *pattern,
		 unsigned int cond, struct pj_node *otherwise);
void a32_choose(struct pj_selector *s, struct pj_node *n, struct pj_node *condition,
		struct pj_node *yes, struct pj_node *no);
bool a32_fuse_compare(const struct pj_mfunction *f, const struct pj_minsn *compare,
		      struct pj_minsn *producer);
bool a32_implies(unsigned int first, unsigned int second);

/* select.c */
void a32_select(struct pj_selector *s, struct pj_node *n);

/* literals.c */
void a32_place_literals(struct pj_mfunction *f);

#endif
