/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The instructions that the back end uses, from MIPS32 and MIPS64, releases 1
 * and 2. On MIPS64 a 32-bit value is always kept sign-extended, as 32-bit
 * instructions demand.
 */
#ifndef PJ_MIPS_H
#define PJ_MIPS_H

#include "back/backend.h"

enum { MI_ZERO, MI_AT, MI_V0, MI_V1, MI_A0, MI_T9 = 25, MI_SP = 29, MI_RA = 31 };

#define MI_OP(opcode)	((u32)(opcode) << 26)
#define MI_OP_MASK	MI_OP(0x3f)
#define MI_RS(reg)	((reg) << 21)
#define MI_RT(reg)	((reg) << 16)
#define MI_RD(reg)	((reg) << 11)
#define MI_SA(count)	((count) << 6)

/* With a 16-bit immediate */
#define MI_ADDIU	MI_OP(0x09)
#define MI_SLTI		MI_OP(0x0a)
#define MI_SLTIU	MI_OP(0x0b)
#define MI_ANDI		MI_OP(0x0c)
#define MI_ORI		MI_OP(0x0d)
#define MI_XORI		MI_OP(0x0e)
#define MI_LUI		MI_OP(0x0f)
#define MI_DADDIU	MI_OP(0x19)

#define MI_LDL		MI_OP(0x1a)
#define MI_LDR		MI_OP(0x1b)
#define MI_LB		MI_OP(0x20)
#define MI_LH		MI_OP(0x21)
#define MI_LWL		MI_OP(0x22)
#define MI_LW		MI_OP(0x23)
#define MI_LBU		MI_OP(0x24)
#define MI_LHU		MI_OP(0x25)
#define MI_LWR		MI_OP(0x26)
#define MI_LWU		MI_OP(0x27)
#define MI_SB		MI_OP(0x28)
#define MI_SH		MI_OP(0x29)
#define MI_SWL		MI_OP(0x2a)
#define MI_SW		MI_OP(0x2b)
#define MI_SDL		MI_OP(0x2c)
#define MI_SDR		MI_OP(0x2d)
#define MI_SWR		MI_OP(0x2e)
#define MI_LL		MI_OP(0x30)
#define MI_LLD		MI_OP(0x34)
#define MI_SC		MI_OP(0x38)
#define MI_SCD		MI_OP(0x3c)
#define MI_LD		MI_OP(0x37)
#define MI_SD		MI_OP(0x3f)

#define MI_BLTZ		MI_OP(0x01)
#define MI_BGEZ		(MI_OP(0x01) | MI_RT(1))
#define MI_J		MI_OP(0x02)
#define MI_JAL		MI_OP(0x03)
#define MI_BEQ		MI_OP(0x04)
#define MI_BNE		MI_OP(0x05)
#define MI_BLEZ		MI_OP(0x06)
#define MI_BGTZ		MI_OP(0x07)

/* On registers */
#define MI_SLL		0x00
#define MI_SRL		0x02
#define MI_SRA		0x03
#define MI_ROTATES	MI_RS(1)	/* makes a logical right shift a rotation */
#define MI_VARIABLE	0x04		/* makes a shift one by a register */
#define MI_DVARIABLE	0x14
#define MI_DSHIFT	0x38
#define MI_DSHIFT32	0x3c
#define MI_JR		0x08
#define MI_JALR		0x09
#define MI_MOVZ		0x0a
#define MI_MOVN		0x0b
#define MI_BREAK	0x0d
#define MI_MFHI		0x10
#define MI_MFLO		0x12
#define MI_MULTU	0x19
#define MI_DIVU		0x1b
#define MI_DMULTU	0x1d
#define MI_DDIVU	0x1f
#define MI_ADDU		0x21
#define MI_SUBU		0x23
#define MI_AND		0x24
#define MI_OR		0x25
#define MI_XOR		0x26
#define MI_NOR		0x27
#define MI_SLT		0x2a
#define MI_SLTU		0x2b
#define MI_DADDU	0x2d
#define MI_DSUBU	0x2f
#define MI_MUL		(MI_OP(0x1c) | 0x02)
#define MI_CLZ		(MI_OP(0x1c) | 0x20)
#define MI_DCLZ		(MI_OP(0x1c) | 0x24)

/* Release 2 */
#define MI_EXT		(MI_OP(0x1f) | 0x00)
#define MI_DEXTM	(MI_OP(0x1f) | 0x01)
#define MI_DEXTU	(MI_OP(0x1f) | 0x02)
#define MI_DEXT		(MI_OP(0x1f) | 0x03)
#define MI_INS		(MI_OP(0x1f) | 0x04)
#define MI_DINS		(MI_OP(0x1f) | 0x07)
#define MI_WSBH		(MI_OP(0x1f) | MI_SA(0x02) | 0x20)
#define MI_SEB		(MI_OP(0x1f) | MI_SA(0x10) | 0x20)
#define MI_SEH		(MI_OP(0x1f) | MI_SA(0x18) | 0x20)
#define MI_DSBH		(MI_OP(0x1f) | MI_SA(0x02) | 0x24)
#define MI_DSHD		(MI_OP(0x1f) | MI_SA(0x05) | 0x24)

/* Named for the fields of the result and then the operands. */
enum mi_form {
	MI_RD_RS_RT,
	MI_RD_RT_RS,
	MI_RT_RS,
	MI_RS_RT,			/* no result */
	MI_MOVE_IF,			/* Rd, Rt, Rs */
	MI_COUNT,			/* Rd and Rt, Rs */
	MI_THROUGH_HI_LO,
	MI_LOAD_PAIR,
	MI_STORE_PAIR,
};

static inline u32 mi_shift(u32 shift, unsigned int bits, unsigned int count)
{
	if (bits == 64)
		shift |= count < 32 ? MI_DSHIFT : MI_DSHIFT32;
	return shift | MI_SA(count % 32);
}

/* conditions.c */
void mi_select_branch(struct pj_compiler *c, struct pj_node *n);
void mi_select_compare(struct pj_compiler *c, struct pj_node *n);
void mi_select_choice(struct pj_compiler *c, struct pj_node *n);

/* select.c */
void mi_select(struct pj_compiler *c, struct pj_node *n);

#endif
