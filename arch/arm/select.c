// SPDX-License-Identifier: GPL-2.0
/* Instruction selection for A32. */
#include "arm.h"

static u32 access_opcode(const struct pj_node *n)
{
	u32 direction = n->op == PJ_LOAD ? A32_LOAD : 0;

	if (n->flags & PJ_SIGN_EXTENDS)
		return n->size == 1 ? A32_LDRSB : A32_LDRSH;
	switch (n->size) {
	case 1:
		return A32_STRB | direction;
	case 2:
		return A32_STRH | direction;
	default:
		return A32_STR | direction;
	}
}

/* Halfwords and signed bytes have an encoding of their own, with less reach and no shifts. */
static void select_access(struct pj_compiler *c, struct pj_node *n)
{
	bool like_word = n->size != 2 && !(n->flags & PJ_SIGN_EXTENDS);
	s32 reach = like_word ? 4095 : 255;
	struct pj_address at = pj_address_of(c, n->arg[0], -reach, reach);
	u32 distance = at.offset < 0 ? -at.offset : at.offset;
	u32 word = access_opcode(n);

	if (at.offset >= 0)
		word |= A32_UP;
	if (at.index && pj_is_const(at.index))
		swap(at.base, at.index);
	if (at.index && like_word) {
		word |= A32_WORD_INDEXED;
		if (a32_is_shift(at.index) && pj_is_const(at.index->arg[1])) {
			word |= A32_SHIFT(at.index->op) | A32_BY_CONSTANT(at.index->arg[1]->imm);
			at.index = at.index->arg[0];
		}
	} else if (like_word) {
		word |= distance;
	} else if (!at.index) {
		word |= A32_HALF_IMMEDIATE | (distance & 0xf0) << 4 | (distance & 0xf);
	}
	if (n->op == PJ_LOAD)
		pj_use(n, PJ_INSN(A32_FORM_OTHER, PJ_LOADS, word, at.base, at.index));
	else
		pj_use(n, PJ_INSN(A32_FORM_STORE, PJ_STORES, word, at.base, at.index, n->arg[1]));
}

/* A swapped halfword is stored from its low bytes, whatever lies above them. */
static void simplify_stored_value(struct pj_compiler *c, struct pj_node *store)
{
	struct pj_node *value = store->arg[1];

	if (store->size > 2 || !pj_is_sole(value, PJ_SWAP16) || !pj_has(c, PJ_ARM_V6))
		return;
	value->uses--;
	value = pj_insert(c, 32, PJ_INSN(A32_FORM_OTHER, 0, A32_REV16, NULL, value->arg[0]));
	value->uses++;
	store->arg[1] = value;
}

/* Only a second operand can be a constant or be shifted. */
static bool belongs_second(const struct pj_node *a, const struct pj_node *b)
{
	return pj_is_const(a) || (a32_is_shift(a) && !pj_is_const(b));
}

static struct pj_instruction low_half(struct pj_compiler *c, bool add, struct pj_node *a,
				      struct pj_node *b)
{
	/* Subtracting -k carries just as adding k does, and k is not 0 here. */
	if (add && a32_is_negated_immediate(b))
		return a32_data(A32_SUB, a, pj_const(c, 32, -b->imm));
	if (belongs_second(a, b))
		return a32_data(add ? A32_ADD : A32_RSB, b, a);
	return a32_data(add ? A32_ADD : A32_SUB, a, b);
}

static struct pj_instruction high_half(struct pj_compiler *c, bool add, struct pj_node *a,
				       struct pj_node *b)
{
	/* sbc adds the complement, and the carry. */
	if (add && pj_is_const(b) && a32_fits(~b->imm))
		return a32_data(A32_SBC, a, pj_const(c, 32, ~b->imm));
	if (belongs_second(a, b))
		return a32_data(add ? A32_ADC : A32_RSC, b, a);
	return a32_data(add ? A32_ADC : A32_SBC, a, b);
}

static void select_carry(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node *low = pj_low_sum(c, n);
	bool add = n->op == PJ_ADD_HIGH;
	struct pj_instruction insn;

	insn = low_half(c, add, low->arg[0], low->arg[1]);
	insn.word |= A32_S;
	insn.traits = PJ_SETS_FLAGS;
	pj_use(low, &insn);

	insn = high_half(c, add, n->arg[2], n->arg[3]);
	insn.traits = PJ_READS_FLAGS;
	pj_use(n, &insn);
}

static struct pj_node *expand_swap(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node *x = n->arg[0], *mixed;

	if (n->op == PJ_SWAP16 && pj_has(c, PJ_ARM_V6))
		return pj_plain_imm(c, PJ_SHR, pj_plain(c, PJ_SWAP, x, NULL), 16);
	if (n->op == PJ_SWAP16)
		return pj_swap_by_shifts(c, n);
	/* Rotating by a byte places two bytes; the other two differ from theirs by this. */
	mixed = pj_plain(c, PJ_XOR, x, pj_plain_imm(c, PJ_ROR, x, 16));
	mixed = pj_plain_imm(c, PJ_SHR, pj_plain_imm(c, PJ_AND, mixed, 0xff00ffff), 8);
	return pj_plain(c, PJ_XOR, pj_plain_imm(c, PJ_ROR, x, 8), mixed);
}

/* Does @insn, which would do @n, need @n's constant in a register, and shift nothing? */
static bool loads_constant(const struct pj_node *n, const struct pj_instruction *insn)
{
	const struct pj_node *b = n->arg[1];

	if (insn->form != A32_FORM_DATA || pj_is_shift(n->op) || a32_is_shift(n->arg[0]))
		return false;
	return pj_is_const(b) && (insn->arg[0] == b || insn->arg[1] == b);
}

/* Two immediates beat a constant that takes two instructions and a register. */
static struct pj_node *in_two_parts(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node *a = n->arg[0], *b = n->arg[1];
	bool subtracts = n->op == PJ_ADD && (s32)b->imm < 0;
	u32 value = subtracts ? -b->imm : b->imm, first, second;

	if (n->op == PJ_SUB || !pj_is_occasional(c, b))
		return NULL;
	if (n->op == PJ_AND)
		value = ~value & a->fact.may;
	first = a32_lowest_chunk(value);
	second = value - first;
	if (!second || !a32_fits(second))
		return NULL;
	if (n->op == PJ_AND) {
		first = ~first;
		second = ~second;
	} else if (subtracts) {
		first = -first;
		second = -second;
	}
	return pj_plain_imm(c, n->op, pj_plain_imm(c, n->op, a, first), second);
}

/* Adding a compare's 0 or 1 is a conditional increment. */
static bool select_increment(struct pj_compiler *c, struct pj_node *n)
{
	unsigned int side = pj_is_sole(n->arg[1], PJ_CMP) ? 1 : 0;
	struct pj_node *x = n->arg[!side];
	struct pj_instruction insn;

	if (!pj_is_sole(n->arg[side], PJ_CMP))
		return false;
	insn = a32_data(A32_ADD, x, pj_const(c, 32, 1));
	a32_use_if(n, insn, a32_compare(c, n->arg[side]), x);
	return true;
}

static void select_operation(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node *simpler = n->op == PJ_MUL ? pj_multiply_by_shifts(c, n, 2) : NULL;
	struct pj_instruction insn;

	if (!simpler && a32_describe(c, n, &insn)) {
		if (loads_constant(n, &insn))
			simpler = in_two_parts(c, n);
		if (!simpler)
			pj_use(n, &insn);
	} else if (n->op == PJ_SWAP || n->op == PJ_SWAP16) {
		simpler = expand_swap(c, n);
	}
	if (simpler)
		pj_replace(c, n, simpler);
}

static void select_branch(struct pj_compiler *c, struct pj_node *n)
{
	enum a32_cond cond = a32_compare(c, n->arg[0]);

	pj_use(n, PJ_INSN(A32_FORM_OTHER, PJ_READS_FLAGS, a32_when(A32_B, cond)));
}

void a32_select(struct pj_compiler *c, struct pj_node *n)
{
	switch (n->op) {
	case PJ_STORE:
		simplify_stored_value(c, n);
		fallthrough;
	case PJ_LOAD:
		select_access(c, n);
		break;
	case PJ_BRANCH:
		select_branch(c, n);
		break;
	case PJ_CMP:
		a32_choose(c, n, n, pj_const(c, 32, 1), pj_const(c, 32, 0));
		break;
	case PJ_SELECT:
		a32_choose(c, n, n->arg[0], n->arg[1], n->arg[2]);
		break;
	case PJ_ADD_HIGH:
	case PJ_SUB_HIGH:
		select_carry(c, n);
		break;
	default:
		if (n->op != PJ_ADD || !select_increment(c, n))
			select_operation(c, n);
	}
}
