// SPDX-License-Identifier: GPL-2.0
/* The bits of A32 instructions. */
#include "arm.h"

#define RN(reg)		((reg) << 16)
#define RD(reg)		((reg) << 12)
#define RS(reg)		((reg) << 8)
#define SETS_FLAGS	BIT(20)
#define IMMEDIATE	BIT(25)
#define BY_REGISTER	BIT(4)
#define UP		BIT(23)
#define WORD_INDEXED	BIT(25)
#define HALF_IMMEDIATE	BIT(22)
#define PUSH_ONE	0x052d0004
#define POP_ONE		0x049d0004
#define STREX		0x01800f90
#define BLX_IMMEDIATE	0xfa000000
#define BLX_HALFWORD_ON	BIT(24)

enum form {
	A32_NONE, A32_DATA, A32_UNARY, A32_MULTIPLY, A32_HALFWORD, A32_EXTRACT, A32_INSERT,
	A32_WORD_ACCESS, A32_HALF_ACCESS, A32_LIST, A32_RELATIVE, A32_EXCLUSIVE,
};

const struct pj_opcode a32_opcodes[] = {
#define ROW PJ_OPCODE
#include "opcodes.h"
};

static const u8 condition_codes[] = {
	[0] = 14, [PJ_EQ] = 0, [PJ_NE] = 1, [PJ_GE] = 2, [PJ_LT] = 3, [PJ_GT] = 8, [PJ_LE] = 9,
	[PJ_SIGNED | PJ_GE] = 10, [PJ_SIGNED | PJ_LT] = 11,
	[PJ_SIGNED | PJ_GT] = 12, [PJ_SIGNED | PJ_LE] = 13,
	[A32_SIGN_ONLY | PJ_SIGNED | PJ_LT] = 4, [A32_SIGN_ONLY | PJ_SIGNED | PJ_GE] = 5,
};

/* The twelve bits that encode @value as a rotated byte, with the least rotation; or -1. */
static int rotated_byte(u32 value)
{
	/* A byte that wraps around has at most its six highest bits at the bottom. */
	unsigned int start = value > 0xff ? a32_lowest_chunk(value & ~0x3f) : 0;

	if (ror32(value, start) > 0xff)
		start = a32_lowest_chunk(value);
	return ror32(value, start) > 0xff ? -1 : RS((32 - start) % 32 / 2) | ror32(value, start);
}

bool a32_fits(u32 value)
{
	return rotated_byte(value) >= 0;
}

/* The IR has the kinds of shift in the same order. */
static u32 shifted_register(const struct pj_minsn *insn)
{
	u32 kind = insn->k.shift ? insn->k.shift - PJ_SHL : 0;

	return insn->reg[1] | kind << 5 | insn->k.count << 7;
}

static u32 second_operand(const struct pj_minsn *insn)
{
	if (insn->reg[1] == PJ_NO_REG)
		return IMMEDIATE | rotated_byte(insn->k.imm);
	if (insn->reg[2] == PJ_NO_REG)
		return shifted_register(insn);
	return shifted_register(insn) | BY_REGISTER | RS(insn->reg[2]);
}

static u32 access(const struct pj_minsn *insn, bool like_word)
{
	u32 bits = RD(insn->class == PJ_CLASS_STORE ? insn->reg[2] : insn->result_reg) |
		   RN(insn->reg[0]) | (insn->k.imm >= 0 ? UP : 0);
	u32 distance = abs(insn->k.imm);

	if (insn->reg[1] != PJ_NO_REG)
		return bits | shifted_register(insn) | (like_word ? WORD_INDEXED : 0);
	return bits | (like_word ? distance : HALF_IMMEDIATE | RS(distance / 16) | distance % 16);
}

static u32 branch_offset(s32 distance)
{
	return (u32)(distance - A32_PC_AHEAD) / 4 & 0xffffff;
}

static u32 without_condition(const struct pj_minsn *insn, s32 distance)
{
	const struct pj_opcode *row = &a32_opcodes[insn->opcode];
	u32 bits = row->encoding, result = pj_reg_number(insn->result_reg);
	u32 a = pj_reg_number(insn->reg[0]);
	const union pj_immediates *k = &insn->k;

	switch (row->form) {
	case A32_DATA:
		bits |= insn->writes & PJ_FLAGS ? SETS_FLAGS : 0;
		return bits | RD(result) | RN(a) | second_operand(insn);
	case A32_UNARY:
		return bits | RD(result) | a;
	case A32_MULTIPLY:
		return bits | RN(result) | a | RS(insn->reg[1]) | RD(pj_reg_number(insn->reg[2]));
	case A32_HALFWORD:
		return bits | RD(result) | RN(k->imm >> 12) | (k->imm & 0xfff);
	case A32_EXTRACT:
		return bits | RD(result) | a | RN(k->width - 1) | k->low << 7;
	case A32_INSERT:
		return bits | RD(result) | a | RN(k->low + k->width - 1) | k->low << 7;
	case A32_WORD_ACCESS:
	case A32_HALF_ACCESS:
		return bits | access(insn, row->form == A32_WORD_ACCESS);
	case A32_LIST:
		/* ARMv7 deprecates a list of one register. */
		if (hweight32(insn->register_list) > 1)
			return bits | insn->register_list;
		bits = insn->opcode == A32_PUSH ? PUSH_ONE : POP_ONE;
		return bits | RD(__ffs(insn->register_list));
	default:
		return bits | branch_offset(distance);
	}
}

static u32 with_condition(unsigned int cond, u32 bits)
{
	return (u32)condition_codes[cond] << 28 | bits;
}

/* The value passes through lr. */
static void encode_exclusive(const struct pj_minsn *insn, u32 *words)
{
	u32 status = insn->result_reg, store = STREX | RD(status) | RN(insn->reg[0]) | A32_LR;
	u32 operation = a32_opcodes[insn->k.width].encoding | RD(A32_LR) | RN(A32_LR);

	words[0] = with_condition(0, a32_opcodes[insn->opcode].encoding) | RD(A32_LR) |
		   RN(insn->reg[0]);
	words[1] = with_condition(0, operation | second_operand(insn));
	if (insn->opcode == A32_TRY_ADD) {
		/* To the flags, a carry is an unsigned "greater or equal". */
		words[1] |= SETS_FLAGS;
		words[2] = with_condition(PJ_LT, store);
		words[3] = with_condition(PJ_GE, a32_opcodes[A32_MOV].encoding | RD(status) |
						 IMMEDIATE | 1);
		return;
	}
	words[2] = with_condition(0, store);
	words[3] = with_condition(0, a32_opcodes[A32_CMP].encoding | SETS_FLAGS | RN(status) |
				     IMMEDIATE);
	words[4] = with_condition(PJ_NE, a32_opcodes[A32_BRANCH].encoding | branch_offset(-16));
}

void a32_encode(const struct pj_minsn *insn, s32 distance, u32 *words)
{
	if (insn->opcode == A32_WORD)
		*words = insn->k.imm;
	else if (a32_opcodes[insn->opcode].form == A32_EXCLUSIVE)
		encode_exclusive(insn, words);
	else
		*words = with_condition(insn->cond, without_condition(insn, distance));
}

/* An odd address is Thumb code, which may lie between words. */
u32 a32_relocate(u32 word, u64 at, u64 destination)
{
	if (destination & 1)
		word = BLX_IMMEDIATE | (destination & 2 ? BLX_HALFWORD_ON : 0);
	return word | branch_offset((destination & ~3) - at);
}
