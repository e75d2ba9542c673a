/* SPDX-License-Identifier: GPL-2.0 */
/* The A32 instructions that the back end uses, from ARMv5TE to ARMv7-A. */
#ifndef PJ_ARM_H
#define PJ_ARM_H

#include "back/backend.h"

enum { A32_IP = 12, A32_SP, A32_LR, A32_PC };

enum a32_cond {
	A32_EQ, A32_NE, A32_HS, A32_LO, A32_MI, A32_PL, A32_VS, A32_VC,
	A32_HI, A32_LS, A32_GE, A32_LT, A32_GT, A32_LE, A32_AL,
};

#define A32_COND(cond)		((u32)(cond) << 28)
#define A32_COND_OF(word)	((word) >> 28)
#define A32_COND_MASK		A32_COND(15)
#define A32_INVERT		A32_COND(1)
#define A32_RN(reg)		((reg) << 16)
#define A32_RD(reg)		((reg) << 12)

/* The program counter reads as so many bytes past the instruction. */
#define A32_PC_AHEAD		8

/* Data processing, and the bits of its second operand */
#define A32_DATA(opcode)	(A32_COND(A32_AL) | (opcode) << 21)
#define A32_OPCODE_MASK		(15 << 21)
#define A32_S			(1 << 20)
#define A32_IMMEDIATE		(1 << 25)
#define A32_SHIFT(op)		(((op) - PJ_SHL) << 5)	/* the IR has them in the same order */
#define A32_BY_CONSTANT(count)	((count) << 7)
#define A32_BY_REGISTER		(1 << 4)
#define A32_OPERAND_MASK	(A32_IMMEDIATE | 0xfff)

#define A32_AND		A32_DATA(0)
#define A32_EOR		A32_DATA(1)
#define A32_SUB		A32_DATA(2)
#define A32_RSB		A32_DATA(3)
#define A32_ADD		A32_DATA(4)
#define A32_ADC		A32_DATA(5)
#define A32_SBC		A32_DATA(6)
#define A32_RSC		A32_DATA(7)
#define A32_TST		(A32_DATA(8) | A32_S)
#define A32_CMP		(A32_DATA(10) | A32_S)
#define A32_CMN		(A32_DATA(11) | A32_S)
#define A32_ORR		A32_DATA(12)
#define A32_MOV		A32_DATA(13)
#define A32_BIC		A32_DATA(14)
#define A32_MVN		A32_DATA(15)

#define A32_MUL		0xe0000090
#define A32_MLA		0xe0200090
#define A32_MLS		0xe0600090
#define A32_UMULL	0xe0800090
#define A32_UDIV	0xe730f010
#define A32_CLZ		0xe16f0f10
#define A32_REV		0xe6bf0f30
#define A32_REV16	0xe6bf0fb0
#define A32_SXTB	0xe6af0070
#define A32_SXTH	0xe6bf0070
#define A32_UXTAB	0xe6e00070
#define A32_UXTAH	0xe6f00070
#define A32_UXTH	0xe6ff0070
#define A32_SBFX	0xe7a00050
#define A32_UBFX	0xe7e00050
#define A32_BFI		0xe7c00010
#define A32_MOVW	0xe3000000
#define A32_MOVT	0xe3400000

/* Stores; A32_LOAD makes each a load. */
#define A32_STR		0xe5000000
#define A32_STRB	0xe5400000
#define A32_STRH	0xe10000b0
#define A32_LOAD	(1 << 20)
#define A32_LDRSB	0xe11000d0
#define A32_LDRSH	0xe11000f0
#define A32_UP		(1 << 23)
#define A32_WORD_INDEXED	(1 << 25)
#define A32_HALF_IMMEDIATE	(1 << 22)
#define A32_PUSH	0xe92d0000
#define A32_POP		0xe8bd0000
#define A32_PUSH_ONE	0xe52d0004
#define A32_POP_ONE	0xe49d0004

#define A32_B		0xea000000
#define A32_BL		0xeb000000
#define A32_BLX		0xfa000000
#define A32_HALFWORD_ON	(1 << 24)	/* in blx: two bytes further */
#define A32_BX		0xe12fff10
#define A32_BLX_REG	0xe12fff30
#define A32_UDF		0xe7f000f0

/* Operands are Rn, Rm and Rs, unless the form says otherwise. */
enum a32_form {
	A32_FORM_DATA,			/* data processing, which could set the flags */
	A32_FORM_OTHER,			/* the same fields */
	A32_FORM_MOVE,			/* a conditional move of Rm */
	A32_FORM_STORE,			/* Rn, Rm, Rt */
	A32_FORM_MULTIPLY,		/* Rn, Rm, Ra */
	A32_FORM_MULTIPLY_V5,
	A32_FORM_PAIR,			/* two compares: Rn, Rm, Rn, Rm */
};

/* The twelve bits that encode @value as a rotated byte, or -1. */
static inline int a32_immediate(u32 value)
{
	for (unsigned int rotation = 0; rotation < 16; rotation++) {
		u32 byte = ror32(value, 32 - 2 * rotation);

		if (byte <= 0xff)
			return rotation << 8 | byte;
	}
	return -1;
}

static inline bool a32_fits(u32 value)
{
	return a32_immediate(value) >= 0;
}

static inline bool a32_is_immediate(const struct pj_node *n)
{
	return pj_is_const(n) && a32_fits(n->imm);
}

/* Is @n a constant that fits only if the opposite instruction takes its negative? */
static inline bool a32_is_negated_immediate(const struct pj_node *n)
{
	return pj_is_const(n) && !a32_fits(n->imm) && a32_fits(-n->imm);
}

/* The lowest bits of @value that one immediate can hold. */
static inline u32 a32_lowest_chunk(u32 value)
{
	unsigned int start = value ? ALIGN_DOWN(__ffs(value), 2) : 0;

	return value & 0xffU << start;
}

static inline enum a32_cond a32_opposite(enum a32_cond cond)
{
	return cond ^ 1;
}

static inline u32 a32_when(u32 word, enum a32_cond cond)
{
	return (word & ~A32_COND_MASK) | A32_COND(cond);
}

/* operand.c */
bool a32_is_shift(const struct pj_node *n);
struct pj_instruction a32_data(u32 opcode, struct pj_node *first, struct pj_node *second);
bool a32_describe(struct pj_compiler *c, struct pj_node *n, struct pj_instruction *out);

/* conditions.c */
enum a32_cond a32_compare(struct pj_compiler *c, struct pj_node *condition);
void a32_use_if(struct pj_node *n, struct pj_instruction insn, enum a32_cond cond,
		struct pj_node *otherwise);
void a32_choose(struct pj_compiler *c, struct pj_node *n, struct pj_node *condition,
		struct pj_node *yes, struct pj_node *no);
bool a32_absorb(struct pj_compiler *c, const struct pj_node *compare, struct pj_node *producer);

/* select.c */
void a32_select(struct pj_compiler *c, struct pj_node *n);

/* literals.c */
void a32_place_literals(struct pj_compiler *c);

#endif
