// SPDX-License-Identifier: GPL-2.0
/* Instruction selection for PowerPC: memory and arithmetic. */
#include "powerpc.h"

struct access {
	u32 displaced, indexed, reversed;
};

/* By the logarithm of the size */
static const struct access loads[] = {
	{ PW_LBZ, PW_LBZX }, { PW_LHZ, PW_LHZX, PW_LHBRX },
	{ PW_LWZ, PW_LWZX, PW_LWBRX }, { PW_LD, PW_LDX, PW_LDBRX },
};

static const struct access stores[] = {
	{ PW_STB, PW_STBX }, { PW_STH, PW_STHX, PW_STHBRX },
	{ PW_STW, PW_STWX, PW_STWBRX }, { PW_STD, PW_STDX, PW_STDBRX },
};

static const struct access signed_halfword = { PW_LHA, PW_LHAX };

/* The word and the address operands; the caller adds the rest. */
static struct pj_instruction access(struct pj_compiler *c, const struct pj_node *n,
				    const struct access *opcodes, bool reversed)
{
	/* The reversing instructions take no displacement. */
	s32 least = reversed ? 0 : S16_MIN, most = reversed ? 0 : S16_MAX;
	struct pj_address at = pj_address_of(c, n->arg[0], least, most);
	u32 indexed = reversed ? opcodes->reversed : opcodes->indexed;

	/* A doubleword's displacement lacks the two low bits. */
	if (n->size == 8 && at.offset % 4)
		at = (struct pj_address){ .base = n->arg[0] };
	if (at.index)
		return *PJ_INSN(0, 0, indexed, at.base, at.index);
	if (reversed)
		return *PJ_INSN(0, 0, indexed, NULL, at.base);
	return *PJ_INSN(0, 0, opcodes->displaced | (u16)at.offset, at.base);
}

static void select_load(struct pj_compiler *c, struct pj_node *n)
{
	bool extends = n->flags & PJ_SIGN_EXTENDS;
	const struct access *opcodes = &loads[__ffs(n->size)];
	struct pj_instruction insn;

	if (extends && n->size == 2)
		opcodes = &signed_halfword;
	insn = access(c, n, opcodes, n->flags & PJ_REVERSED);
	insn.form = PW_ARITHMETIC;
	insn.traits = PJ_LOADS;
	/* No load extends the sign of a byte. */
	if (extends && n->size == 1)
		pj_use(n, PJ_INSN(PW_LOGICAL, 0, PW_EXTSB, pj_insert(c, 32, &insn)));
	else
		pj_use(n, &insn);
}

/* The size of the access that could do the swap @n on its way; or 0. */
static unsigned int reversible_size(struct pj_compiler *c, const struct pj_node *n)
{
	if (n->op == PJ_SWAP16)
		return 2;
	if (n->op == PJ_SWAP && (n->bits == 32 || pj_has(c, PJ_PPC_LDBRX)))
		return n->bits / 8;
	return 0;
}

static void select_store(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node *value = n->arg[1];
	bool reversed = value->uses == 1 && reversible_size(c, value) == n->size;
	struct pj_instruction insn = access(c, n, &stores[__ffs(n->size)], reversed);

	insn.form = PW_STORE;
	insn.traits = PJ_STORES;
	insn.arg[2] = reversed ? value->arg[0] : value;
	pj_use(n, &insn);
}

static void use_arithmetic(struct pj_node *n, u32 word, struct pj_node *a, struct pj_node *b)
{
	pj_use(n, PJ_INSN(PW_ARITHMETIC, 0, word, a, b));
}

/* Returns simpler nodes to stand for @n, or NULL once it is an instruction. */
static struct pj_node *select_add(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node *a = n->arg[0], *b = n->arg[1];
	s64 low = (s16)b->imm, high = pj_signed(b->imm - low, n->bits);

	if (pj_is_s16(b))
		use_arithmetic(n, PW_ADDI | (u16)low, a, NULL);
	else if (!pj_is_const(b) || !pj_fits_word(high) || (low && !pj_is_occasional(c, b)))
		use_arithmetic(n, PW_ADD, a, b);
	else if (!low)
		use_arithmetic(n, PW_ADDI | PW_SHIFTED | (u16)(high >> 16), a, NULL);
	else
		return pj_plain_imm(c, PJ_ADD, pj_plain_imm(c, PJ_ADD, a, high), low);
	return NULL;
}

/* The subtract instructions take the first operand from the second. */
static void select_subtract(struct pj_node *n, u32 opcode)
{
	struct pj_node *a = n->arg[0], *b = n->arg[1];

	if (pj_is(a, 0) && opcode == PW_SUBF)
		use_arithmetic(n, PW_NEG, b, NULL);
	else if (pj_is_s16(a))
		use_arithmetic(n, PW_SUBFIC | (u16)a->imm, b, NULL);
	else
		use_arithmetic(n, opcode, b, a);
}

static void select_long_add(struct pj_node *low, struct pj_node *high)
{
	struct pj_node *a = high->arg[2], *b = high->arg[3];

	if (pj_is_s16(low->arg[1]))
		use_arithmetic(low, PW_ADDIC | (u16)low->arg[1]->imm, low->arg[0], NULL);
	else
		use_arithmetic(low, PW_ADDC, low->arg[0], low->arg[1]);
	if (pj_is_const(a))
		swap(a, b);
	if (pj_is(b, 0))
		use_arithmetic(high, PW_ADDZE, a, NULL);
	else if (pj_is(b, -1))
		use_arithmetic(high, PW_ADDME, a, NULL);
	else
		use_arithmetic(high, PW_ADDE, a, b);
}

static void select_long_subtract(struct pj_node *low, struct pj_node *high)
{
	struct pj_node *a = high->arg[2], *b = high->arg[3];

	select_subtract(low, PW_SUBFC);
	/* The carry is set unless the low half borrowed. */
	if (pj_is(b, 0))
		use_arithmetic(high, PW_ADDME, a, NULL);
	else if (pj_is(a, 0))
		use_arithmetic(high, PW_SUBFZE, b, NULL);
	else
		use_arithmetic(high, PW_SUBFE, b, a);
}

static void select_carry(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node *low = pj_low_sum(c, n);

	if (n->op == PJ_ADD_HIGH)
		select_long_add(low, n);
	else
		select_long_subtract(low, n);
	low->traits = PJ_ORDERED;
	n->traits = PJ_ORDERED;
}

/* Returns as select_add() does. */
static struct pj_node *select_multiply(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node *a = n->arg[0], *b = n->arg[1], *shifts;

	if (pj_is_s16(b)) {
		use_arithmetic(n, PW_MULLI | (u16)b->imm, a, NULL);
		return NULL;
	}
	shifts = pj_multiply_by_shifts(c, n, 1);
	if (!shifts)
		use_arithmetic(n, pj_by_width(n, PW_MULLW, PW_MULLD), a, b);
	return shifts;
}

static bool reverse_in_load(struct pj_compiler *c, struct pj_node *n)
{
	unsigned int size = reversible_size(c, n);

	return size && pj_absorb_in_load(c, n, n->arg[0], size, PJ_REVERSED);
}

void pw_select(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node *a = n->arg[0], *b = n->arg[1], *simpler = NULL;

	switch (n->op) {
	case PJ_ADD:
		simpler = select_add(c, n);
		break;
	case PJ_SUB:
		select_subtract(n, PW_SUBF);
		break;
	case PJ_ADD_HIGH:
	case PJ_SUB_HIGH:
		select_carry(c, n);
		break;
	case PJ_MUL:
		simpler = select_multiply(c, n);
		break;
	case PJ_MULHI:
		use_arithmetic(n, pj_by_width(n, PW_MULHWU, PW_MULHDU), a, b);
		break;
	case PJ_QUOTIENT:
		use_arithmetic(n, pj_by_width(n, PW_DIVWU, PW_DIVDU), a, b);
		break;
	case PJ_CMP:
		simpler = pw_select_compare(c, n);
		break;
	case PJ_SELECT:
		pw_choose(c, n, a, b, n->arg[2]);
		break;
	case PJ_BRANCH:
		pw_select_branch(c, n);
		break;
	case PJ_LOAD:
		select_load(c, n);
		break;
	case PJ_ATOMIC:
		pj_use_update(n, PW_STORE, PJ_SETS_FLAGS, (u32[]){ PW_ADD, PW_AND, PW_OR, PW_XOR });
		break;
	case PJ_STORE:
		select_store(c, n);
		break;
	default:
		if (!reverse_in_load(c, n))
			simpler = pw_select_bits(c, n);
	}
	if (simpler)
		pj_replace(c, n, simpler);
}
