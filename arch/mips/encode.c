// SPDX-License-Identifier: GPL-2.0
/* The bits of MIPS instructions. */
#include "mips.h"

#define RS(reg)		((reg) << 21)
#define RT(reg)		((reg) << 16)
#define RD(reg)		((reg) << 11)
#define SA(count)	((count) << 6)
#define SHIFT_PLUS_32	0x04
#define MOVZ_TO_MOVN	0x01
#define LL_TO_SC	OP(0x08)

enum form {
	MI_REGISTERS, MI_IMMEDIATE, MI_SHIFT, MI_COUNT, MI_MOVE_IF, MI_EXTRACT, MI_INSERT,
	MI_RELATIVE, MI_UPDATE, MI_ATTEMPT,
};

const struct pj_opcode mi_opcodes[] = {
#define ROW PJ_OPCODE
#include "opcodes.h"
};

/* By condition: beq, bne, bltz, blez, bgtz and bgez */
static const u32 branches[] = {
	[PJ_EQ] = OP(0x04), [PJ_NE] = OP(0x05), [PJ_LT] = OP(0x01), [PJ_LE] = OP(0x06),
	[PJ_GT] = OP(0x07), [PJ_GE] = OP(0x01) | RT(1),
};

static u32 load_linked(const struct pj_minsn *insn)
{
	return mi_opcodes[insn->opcode].encoding | RS(insn->reg[0]) | (u16)insn->k.imm;
}

/* ll, the operation and sc, all in $at. It retries if the sc fails. */
static void encode_update(const struct pj_minsn *insn, u32 *words)
{
	words[0] = load_linked(insn) | RT(MI_AT);
	words[1] = mi_opcodes[insn->k.count].encoding | RD(MI_AT) | RS(MI_AT) | RT(insn->reg[2]);
	words[2] = words[0] | LL_TO_SC;
	words[3] = branches[PJ_EQ] | RS(MI_AT) | (u16)-4;
	words[4] = 0;
}

/* ll, add and sc. If the sum carries, a branch skips the sc and its delay slot clears the result. */
static void encode_attempt(const struct pj_minsn *insn, u32 *words)
{
	u32 sum = insn->result_reg;

	words[0] = load_linked(insn) | RT(MI_AT);
	if (insn->reg[2] == PJ_NO_REG)
		words[1] = mi_opcodes[MI_ADDIU].encoding | RT(sum) | RS(MI_AT) | insn->k.count;
	else
		words[1] = mi_opcodes[MI_ADDU].encoding | RD(sum) | RS(MI_AT) | RT(insn->reg[2]);
	words[2] = mi_opcodes[MI_SLTU].encoding | RD(MI_AT) | RS(sum) | RT(MI_AT);
	words[3] = branches[PJ_NE] | RS(MI_AT) | 2;
	words[4] = mi_opcodes[MI_MOV].encoding | MOVZ_TO_MOVN | RD(sum) | RT(MI_AT);
	words[5] = load_linked(insn) | LL_TO_SC | RT(sum);
}

void mi_encode(const struct pj_minsn *insn, s32 distance, u32 *words)
{
	const struct pj_opcode *row = &mi_opcodes[insn->opcode];
	u32 result = pj_reg_number(insn->result_reg);
	u32 a = pj_reg_number(insn->reg[0]), b = pj_reg_number(insn->reg[1]);
	const union pj_immediates *k = &insn->k;

	*words = row->encoding;
	switch (row->form) {
	case MI_MOVE_IF:
		*words |= insn->cond == PJ_NE ? MOVZ_TO_MOVN : 0;
		fallthrough;
	case MI_REGISTERS:
		*words |= RD(result) | RS(a) | RT(b);
		break;
	case MI_IMMEDIATE:
		*words |= RT(row->class == PJ_CLASS_STORE ? insn->reg[2] : result);
		*words |= RS(a) | (u16)k->imm;
		break;
	case MI_SHIFT:
		*words |= RD(result) | RT(a) | RS(b) | SA(k->count % 32);
		*words |= k->count >= 32 ? SHIFT_PLUS_32 : 0;
		break;
	case MI_COUNT:
		*words |= RD(result) | RT(result) | RS(a);
		break;
	case MI_EXTRACT:
		*words |= RT(result) | RS(a) | RD((k->width - 1) % 32) | SA(k->low % 32);
		break;
	case MI_INSERT:
		*words |= RT(result) | RS(a) | RD(k->low + k->width - 1) | SA(k->low);
		break;
	case MI_RELATIVE:
		*words |= branches[insn->cond & PJ_OUTCOMES] | RS(a) | RT(b);
		*words |= (u16)(distance / 4 - 1);	/* counted from the delay slot */
		break;
	case MI_UPDATE:
		encode_update(insn, words);
		break;
	case MI_ATTEMPT:
		encode_attempt(insn, words);
		break;
	}
}

u32 mi_relocate(u32 word, u64 at, u64 destination)
{
	return word | (destination & pj_mask(MI_SEGMENT_BITS)) >> 2;
}
