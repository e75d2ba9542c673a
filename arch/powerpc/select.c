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

static struct pj_instruction access(struct pj_compiler *c, const struct pj_node *n,
				    const struct access *opcodes, bool reversed)
{
	s32 reach = reversed ? 0 : S16_MAX;
	struct pj_address at = pj_address_of(c, n->arg[0], reversed ? 0 : S16_MIN, reach);

	/* A doubleword's displacement lacks the two low bits. */
	if (n->size == 8 && at.offset % 4)
		at = (struct pj_address){ .base = n->arg[0] };
	if (reversed && !at.index)
		return *PJ_INSN(0, 0, opcodes->reversed, NULL, at.base);
	if (at.index)
		return *PJ_INSN(0, 0, reversed ? opcodes->reversed : opcodes->indexed, at.base,
				at.index);
	return *PJ_INSN(0, 0, opcodes->displaced | (u16)at.offset, at.base);
}

static void select_load(struct pj_compiler *c, struct pj_node *n)
{
	bool extends = n->flags & PJ_SIGN_EXTENDS;
	struct pj_instruction insn = access(c, n, extends && n->size == 2 ? &signed_halfword :
					    &loads[__ffs(n->size)], n->flags & PJ_REVERSED);

	insn.form = PW_ARITHMETIC;
	insn.traits = PJ_LOADS;
	if (extends && n->size == 1)
		pj_use(n, PJ_INSN(PW_LOGICAL, 0, PW_EXTSB, pj_insert(c, 32, &insn)));
	else
		pj_use(n, &insn);
}

/* The size of the access that could do the swap @n on its way; or 0. */
static unsigned int reversible_size(struct pj_compiler *c, const struct pj_node *n)
{
	if (n->op != PJ_SWAP)
		return n->op == PJ_SWAP16 ? 2 : 0;
	return n->bits == 32 || pj_has(c, PJ_PPC_LDBRX) ? n->bits / 8 : 0;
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

static bool fits(const struct pj_node *n)
{
	return pj_is_const(n) && pj_fits_s16(pj_signed_imm(n));
}

static void use_arithmetic(struct pj_node *n, u32 word, struct pj_node *a, struct pj_node *b)
{
	pj_use(n, PJ_INSN(PW_ARITHMETIC, 0, word, a, b));
}

static struct pj_node *select_add(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node *a = n->arg[0], *b = n->arg[1];
	s64 low = (s16)b->imm, high = pj_signed(b->imm - low, n->bits);

	if (fits(b))
		use_arithmetic(n, PW_ADDI | (u16)low, a, NULL);
	else if (!pj_is_const(b) || high != (s32)high || (low && !pj_is_occasional(c, b)))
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
	else if (fits(a))
		use_arithmetic(n, PW_SUBFIC | (u16)a->imm, b, NULL);
	else
		use_arithmetic(n, opcode, b, a);
}

static void select_carry(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node *low = pj_low_sum(c, n), *a = n->arg[2], *b = n->arg[3];

	if (n->op == PJ_SUB_HIGH) {
		select_subtract(low, PW_SUBFC);
		if (pj_is(a, 0) || pj_is(b, 0))
			use_arithmetic(n, pj_is(b, 0) ? PW_ADDME : PW_SUBFZE, pj_is(b, 0) ? a : b,
				       NULL);
		else
			use_arithmetic(n, PW_SUBFE, b, a);
	} else {
		if (fits(low->arg[1]))
			use_arithmetic(low, PW_ADDIC | (u16)low->arg[1]->imm, low->arg[0], NULL);
		else
			use_arithmetic(low, PW_ADDC, low->arg[0], low->arg[1]);
		if (pj_is_const(a))
			swap(a, b);
		if (pj_is(b, 0) || pj_is(b, -1))
			use_arithmetic(n, b->imm ? PW_ADDME : PW_ADDZE, a, NULL);
		else
			use_arithmetic(n, PW_ADDE, a, b);
	}
	low->traits = PJ_ORDERED;
	n->traits = PJ_ORDERED;
}

static struct pj_node *select_multiply(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node *a = n->arg[0], *b = n->arg[1];
	struct pj_node *shifts = fits(b) ? NULL : pj_multiply_by_shifts(c, n, 1);

	if (fits(b))
		use_arithmetic(n, PW_MULLI | (u16)b->imm, a, NULL);
	else if (!shifts)
		use_arithmetic(n, pw_by_width(n, PW_MULLW, PW_MULLD), a, b);
	return shifts;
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
		use_arithmetic(n, pw_by_width(n, PW_MULHWU, PW_MULHDU), a, b);
		break;
	case PJ_QUOTIENT:
		use_arithmetic(n, pw_by_width(n, PW_DIVWU, PW_DIVDU), a, b);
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
	case PJ_STORE:
		select_store(c, n);
		break;
	default:
		if (!reversible_size(c, n) ||
		    !pj_absorb_in_load(c, n, a, reversible_size(c, n), PJ_REVERSED))
			simpler = pw_select_bits(c, n);
	}
	if (simpler)
		pj_replace(c, n, simpler);
}
