// SPDX-License-Identifier: GPL-2.0
/* The bits of PowerPC instructions. */
#include "powerpc.h"

#define RT(reg)		((reg) << 21)
#define RA(reg)		((reg) << 16)
#define RB(reg)		((reg) << 11)
#define RECORD		1
#define IF_CLEAR	RT(4)
#define IF_SET		RT(12)
#define ALWAYS		RT(20)
#define JUMP_OFFSET	0x03fffffc
#define BCTR		0x4e800420
#define AND_LINK	1
#define MFCR		X(19)
#define STWCX		(X(150) | RECORD)
#define STDCX		(X(214) | RECORD)

enum form {
	PW_ARITHMETIC, PW_LOGICAL, PW_MOVE, PW_ROTATE_WORD, PW_ROTATE, PW_COMPARE, PW_CHOOSE,
	PW_STORE, PW_LIST, PW_UPDATE, PW_ATTEMPT, PW_RELATIVE, PW_FIXED, PW_INDIRECT, PW_RETURN,
	PW_FROM_HERE,
};

const struct pj_opcode pw_opcodes[] = {
#define ROW PJ_OPCODE
#include "opcodes.h"
};

static const u8 condition_fields[PW_FLAG_REGISTERS] = { 0, 7, 6, 5, 1 };

/* The bit of the condition register that decides @cond. */
static u32 condition_bit(unsigned int cond, unsigned int flags_reg)
{
	static const u8 bits[] = { [PJ_LT] = 0, [PJ_GT] = 1, [PJ_EQ] = 2 };

	return 4 * condition_fields[flags_reg] +
	       bits[pj_cond_if(cond, pw_tests_set_bit(cond)) & PJ_OUTCOMES];
}

static u32 branch_condition(unsigned int cond, unsigned int flags_reg)
{
	return (pw_tests_set_bit(cond) ? IF_SET : IF_CLEAR) | RA(condition_bit(cond, flags_reg));
}

static u32 branch(unsigned int cond, unsigned int flags_reg, s16 distance)
{
	return pw_opcodes[PW_BC].encoding | branch_condition(cond, flags_reg) | (u16)distance;
}

/* lwarx, the operation and stwcx., all in r0. It retries if the store fails. */
static void encode_update(const struct pj_minsn *insn, u32 *words)
{
	words[0] = pw_opcodes[insn->opcode].encoding | RB(insn->reg[0]);
	words[1] = pw_opcodes[insn->k.imm].encoding | RB(insn->reg[2]);
	words[2] = (insn->opcode == PW_UPDATE_WORD ? STWCX : STDCX) | RB(insn->reg[0]);
	words[3] = branch(PJ_NE, 0, -12);
}

/* lwarx, add and stwcx. If the sum carries, a branch skips the store with cr0.eq clear. */
static void encode_attempt(const struct pj_minsn *insn, u32 *words)
{
	u32 sum = insn->result_reg;

	words[0] = pw_opcodes[insn->opcode].encoding | RB(insn->reg[0]);
	words[1] = pw_opcodes[PW_ADD].encoding | RT(sum) | RB(insn->reg[2]);
	words[2] = pw_opcodes[PW_CMPLW].encoding | RA(sum);
	words[3] = branch(PJ_LT, 0, 8);
	words[4] = STWCX | RT(sum) | RB(insn->reg[0]);
	words[5] = MFCR | RT(sum);
}

/* "bcl 20,31" to the next instruction gives its address, and predictors take it for no call. */
static void encode_address(const struct pj_minsn *insn, s32 distance, u32 *words)
{
	u32 both = RT(insn->result_reg) | RA(insn->result_reg);
	s32 offset = distance - sizeof(u32);

	words[0] = pw_opcodes[insn->opcode].encoding | ALWAYS | RA(31) | sizeof(u32);
	words[1] = pw_opcodes[PW_MFLR].encoding | RT(insn->result_reg);
	words[2] = pw_opcodes[PW_ADDIS].encoding | both | (u16)((offset - (s16)offset) >> 16);
	words[3] = pw_opcodes[PW_ADDI].encoding | both | (u16)offset;
}

/* The ISA numbers bits from the top, and stores the sixth bit of a count or mask separately. */
static u32 operands(const struct pj_minsn *insn, s32 distance)
{
	const union pj_immediates *k = &insn->k;
	u32 result = pj_reg_number(insn->result_reg), high = k->low + k->width - 1;
	u32 a = pj_reg_number(insn->reg[0]), b = pj_reg_number(insn->reg[1]);
	u32 sources = RA(a) | RB(b) | (u16)k->imm, end;
	u32 logical = RA(result) | RT(a) | RB(k->count % 32) | k->count / 32 << 1;

	switch (pw_opcodes[insn->opcode].form) {
	case PW_ARITHMETIC:
		return RT(result) | sources;
	case PW_LOGICAL:
	case PW_INDIRECT:
		return logical | RB(b) | (u16)k->imm;
	case PW_MOVE:
		return logical | RB(a);
	case PW_ROTATE_WORD:
		return logical | (31 - high % 32) << 6 | (31 - k->low) << 1;
	case PW_ROTATE:
		end = 63 - (insn->opcode == PW_RLDICR ? k->low : high);
		return logical | end % 32 << 6 | end / 32 << 5;
	case PW_COMPARE:
		return condition_fields[insn->flags_reg] << 23 | sources;
	case PW_CHOOSE:
		return RT(result) | sources | condition_bit(insn->cond, insn->flags_reg) << 6;
	case PW_STORE:
		return RT(insn->reg[2]) | sources;
	case PW_LIST:
		return RT(__ffs(insn->register_list)) | sources;
	case PW_RELATIVE:
		if (insn->cond)
			return branch(insn->cond, insn->flags_reg, distance);
		return distance & JUMP_OFFSET;
	case PW_RETURN:
		return insn->cond ? branch_condition(insn->cond, insn->flags_reg) : ALWAYS;
	default:
		return 0;
	}
}

void pw_encode(const struct pj_minsn *insn, s32 distance, u32 *words)
{
	const struct pj_opcode *row = &pw_opcodes[insn->opcode];

	if (row->form == PW_UPDATE) {
		encode_update(insn, words);
		return;
	}
	if (row->form == PW_ATTEMPT) {
		encode_attempt(insn, words);
		return;
	}
	if (row->form == PW_FROM_HERE) {
		encode_address(insn, distance, words);
		return;
	}
	if (row->form == PW_INDIRECT)
		words[1] = BCTR | (row->class == PJ_CLASS_CALL ? AND_LINK : 0);
	else if (row->extra_words)
		*words++ = branch(pj_invert(insn->cond), insn->flags_reg, 8);
	*words = row->encoding | operands(insn, distance);
	if (insn->traits & PJ_CAN_SET_FLAGS && insn->writes & PJ_FLAGS)
		*words |= RECORD;
}

u32 pw_relocate(u32 word, u64 at, u64 destination)
{
	return word | ((destination - at) & JUMP_OFFSET);
}
