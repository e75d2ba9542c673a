/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The PowerPC instructions that the back end uses. On a 64-bit CPU the high
 * half of a register that holds a 32-bit value may be anything.
 */
#ifndef PJ_POWERPC_H
#define PJ_POWERPC_H

#include "back/backend.h"

enum { PW_R0, PW_SP, PW_TOC, PW_R3, PW_R12 = 12 };

/* Bits of a condition register field */
enum pw_bit { PW_LT, PW_GT, PW_EQ };

#define PW_OP(opcode)	((u32)(opcode) << 26)
#define PW_OP_MASK	PW_OP(63)
#define PW_EXTENDED	PW_OP(31)
#define PW_X(extended)	(PW_EXTENDED | (extended) << 1)
#define PW_X_MASK	(PW_OP_MASK | 0x7fe)
#define PW_RT(reg)	((reg) << 21)
#define PW_RA(reg)	((reg) << 16)
#define PW_RB(reg)	((reg) << 11)
#define PW_RECORD	1

/* With a 16-bit immediate */
#define PW_MULLI	PW_OP(7)
#define PW_SUBFIC	PW_OP(8)
#define PW_CMPLI	PW_OP(10)
#define PW_CMPI		PW_OP(11)
#define PW_ADDIC	PW_OP(12)
#define PW_ADDIC_RECORD	PW_OP(13)
#define PW_ADDI		PW_OP(14)
#define PW_ORI		PW_OP(24)
#define PW_XORI		PW_OP(26)
#define PW_ANDI		PW_OP(28)	/* always records */
#define PW_SHIFTED	PW_OP(1)	/* moves the immediate of these four up 16 bits */

#define PW_LWZ		PW_OP(32)
#define PW_LBZ		PW_OP(34)
#define PW_STW		PW_OP(36)
#define PW_STWU		PW_OP(37)
#define PW_STB		PW_OP(38)
#define PW_LHZ		PW_OP(40)
#define PW_LHA		PW_OP(42)
#define PW_STH		PW_OP(44)
#define PW_LMW		PW_OP(46)
#define PW_STMW		PW_OP(47)
#define PW_LD		PW_OP(58)
#define PW_STD		PW_OP(62)
#define PW_STDU		(PW_OP(62) | 1)

/* On registers */
#define PW_CMP		PW_X(0)
#define PW_CMPL		PW_X(32)
#define PW_DOUBLEWORD	(1 << 21)	/* in any compare */
#define PW_SUBFC	PW_X(8)
#define PW_MULHDU	PW_X(9)
#define PW_ADDC		PW_X(10)
#define PW_MULHWU	PW_X(11)
#define PW_ISEL		PW_X(15)
#define PW_ISEL_BIT(bit) ((bit) << 6)
#define PW_SLW		PW_X(24)
#define PW_CNTLZW	PW_X(26)
#define PW_SLD		PW_X(27)
#define PW_AND		PW_X(28)
#define PW_SUBF		PW_X(40)
#define PW_CNTLZD	PW_X(58)
#define PW_ANDC		PW_X(60)
#define PW_NEG		PW_X(104)
#define PW_NOR		PW_X(124)
#define PW_SUBFE	PW_X(136)
#define PW_ADDE		PW_X(138)
#define PW_SUBFZE	PW_X(200)
#define PW_ADDZE	PW_X(202)
#define PW_MULLD	PW_X(233)
#define PW_ADDME	PW_X(234)
#define PW_MULLW	PW_X(235)
#define PW_ADD		PW_X(266)
#define PW_EQV		PW_X(284)
#define PW_XOR		PW_X(316)
#define PW_POPCNTW	PW_X(378)
#define PW_ORC		PW_X(412)
#define PW_OR		PW_X(444)
#define PW_DIVDU	PW_X(457)
#define PW_DIVWU	PW_X(459)
#define PW_NAND		PW_X(476)
#define PW_POPCNTD	PW_X(506)
#define PW_SRW		PW_X(536)
#define PW_SRD		PW_X(539)
#define PW_SRAW		PW_X(792)
#define PW_SRAD		PW_X(794)
#define PW_SRAWI	PW_X(824)
#define PW_SRADI	PW_X(826)
#define PW_EXTSH	PW_X(922)
#define PW_EXTSB	PW_X(954)
#define PW_EXTSW	PW_X(986)

#define PW_LWARX	PW_X(20)
#define PW_LDARX	PW_X(84)
#define PW_STWCX	(PW_X(150) | PW_RECORD)
#define PW_STDCX	(PW_X(214) | PW_RECORD)
#define PW_LDX		PW_X(21)
#define PW_LWZX		PW_X(23)
#define PW_LBZX		PW_X(87)
#define PW_STDX		PW_X(149)
#define PW_STWX		PW_X(151)
#define PW_STBX		PW_X(215)
#define PW_LHZX		PW_X(279)
#define PW_LHAX		PW_X(343)
#define PW_STHX		PW_X(407)
#define PW_LDBRX	PW_X(532)
#define PW_LWBRX	PW_X(534)
#define PW_STDBRX	PW_X(660)
#define PW_STWBRX	PW_X(662)
#define PW_LHBRX	PW_X(790)
#define PW_STHBRX	PW_X(918)

/* Rotate and mask */
#define PW_RLWIMI	PW_OP(20)
#define PW_RLWINM	PW_OP(21)
#define PW_ROTATE_64	PW_OP(30)
#define PW_RLDICL	(PW_ROTATE_64 | 0 << 2)
#define PW_RLDICR	(PW_ROTATE_64 | 1 << 2)
#define PW_RLDIC	(PW_ROTATE_64 | 2 << 2)
#define PW_RLDIMI	(PW_ROTATE_64 | 3 << 2)

#define PW_B		PW_OP(18)
#define PW_BL		(PW_OP(18) | 1)
#define PW_BC_FALSE	(PW_OP(16) | 4 << 21)
#define PW_BI(bit)	((bit) << 16)
#define PW_SKIP_ONE	8		/* as the distance of a branch */
#define PW_IF_TRUE	(8 << 21)
#define PW_BC_FIELDS	(0x3ff << 16)
#define PW_BLR		0x4e800020
#define PW_BCTRL	0x4e800421
#define PW_MFLR		0x7c0802a6
#define PW_MTLR		0x7c0803a6
#define PW_MTCTR	0x7c0903a6
#define PW_TRAP		0x7fe00008

enum pw_form {
	PW_ARITHMETIC,			/* RT from RA, RB */
	PW_LOGICAL,			/* RA from RS, RB */
	PW_STORE,			/* RA, RB, RS */
	PW_COMPARE,			/* RA, RB */
	PW_COMPARE_PAIR,		/* high halves, and low ones if those are equal */
	PW_BRANCH,
	PW_CHOOSE,			/* RT from RA or RB */
	PW_SKIP_MOVE,			/* a branch around a move of the second operand */
};

/* A left rotation by @count of a word, masked from bit @high down to @low, which may wrap. */
static inline u32 pw_rotate_word(u32 opcode, unsigned int count, unsigned int high,
				 unsigned int low)
{
	/* The manual numbers bits from the top. */
	return opcode | PW_RB(count % 32) | (31 - high) << 6 | (31 - low) << 1;
}

/* A shift count of six bits, the highest of which lies apart. */
static inline u32 pw_long_count(unsigned int count)
{
	return PW_RB(count % 32) | (count % 64 / 32) << 1;
}

/* A left rotation of a doubleword. The opcode says which end of the mask @bit is. */
static inline u32 pw_rotate_doubleword(u32 opcode, unsigned int count, unsigned int bit)
{
	unsigned int from_top = 63 - bit;

	return opcode | pw_long_count(count) | (from_top % 32) << 6 | (from_top / 32) << 5;
}

/* bits.c */
struct pj_node *pw_select_bits(struct pj_compiler *c, struct pj_node *n);
bool pw_clears_high_half(const struct pj_node *n);
bool pw_is_redundant(const struct pj_node *n);

/* conditions.c */
void pw_select_branch(struct pj_compiler *c, struct pj_node *n);
struct pj_node *pw_select_compare(struct pj_compiler *c, struct pj_node *n);
void pw_choose(struct pj_compiler *c, struct pj_node *n, struct pj_node *condition,
	       struct pj_node *yes, struct pj_node *no);
bool pw_absorb(struct pj_compiler *c, const struct pj_node *compare, struct pj_node *producer);

/* select.c */
void pw_select(struct pj_compiler *c, struct pj_node *n);

#endif
