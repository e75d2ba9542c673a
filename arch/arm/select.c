// SPDX-License-Identifier: GPL-2.0
/*
 * Instruction selection for A32. Needs 32-bit nodes and, before ARMv6, aligned accesses
 * and no atomics. Leaves what back/select.c describes.
 */
#include "arm.h"

static enum a32_opcode access_opcode(const struct pj_node *n)
{
	static const u8 loads[] = { A32_LDRB, A32_LDRH, A32_LDR };
	static const u8 stores[] = { A32_STRB, A32_STRH, A32_STR };

	if (n->access.flags & PJ_SIGN_EXTENDS)
		return n->access.size == 1 ? A32_LDRSB : A32_LDRSH;
	return (n->op == PJ_LOAD ? loads : stores)[__ffs(n->access.size)];
}

/* A swapped halfword is stored from its low bytes, whatever lies above them. */
static struct pj_node *stored_value(struct pj_selector *s, const struct pj_node *store)
{
	struct pj_node *value = store->arg[1];

	if (store->access.size > 2 || !pj_is_foldable(value, PJ_SWAP16) || !pj_has(s, PJ_ARM_V6))
		return value;
	pj_make(s, PJ_TEMPORARY, A32_REV16, { value->arg[0] });
	return PJ_TEMPORARY;
}

/* Halfwords and signed bytes have an encoding of their own, with less reach and no shifts. */
static void select_access(struct pj_selector *s, struct pj_node *n)
{
	bool like_word = n->access.size != 2 && !(n->access.flags & PJ_SIGN_EXTENDS);
	s32 reach = like_word ? 4095 : 255;
	struct pj_address at = pj_address_of(s, n->arg[0], -reach, reach);
	struct pj_pattern pattern;

	if (at.index && pj_is_const(at.index))
		swap(at.base, at.index);
	if (at.index && like_word && a32_is_shift(at.index) && pj_is_const(at.index->arg[1]))
		pattern = a32_data(access_opcode(n), at.base, at.index);
	else
		pattern = PJ_PATTERN(access_opcode(n), { at.base, at.index }, .k.imm = at.offset);
	if (n->op == PJ_STORE)
		pattern.arg[2] = stored_value(s, n);
	pj_instantiate(s, n->op == PJ_LOAD ? n : NULL, &pattern);
}

static void select_update(struct pj_selector *s, struct pj_node *n)
{
	static const u8 opcodes[] = { A32_ADD, A32_AND, A32_ORR, A32_EOR };
	bool tries = n->access.operation == PJ_TRY_ADD;
	struct pj_node *value = n->arg[1];
	bool immediate = a32_is_immediate(value);

	pj_make(s, PJ_TEMPORARY, tries ? A32_TRY_ADD : A32_UPDATE,
		{ n->arg[0], immediate ? NULL : value }, .k.imm = immediate ? value->imm : 0,
		.k.width = tries ? A32_ADD : pj_update_opcode(n, opcodes));
	if (tries)
		pj_make(s, n, A32_EOR, { PJ_TEMPORARY }, .k.imm = 1);
}

static struct pj_pattern low_half(bool add, struct pj_node *a, struct pj_node *b)
{
	if (add && pj_is_const(a))
		swap(a, b);
	/* Subtracting -k sets the carry as adding k does, since k is not 0. */
	if (add && a32_is_negated_immediate(b))
		return PJ_PATTERN(A32_SUB, { a }, .k.imm = -b->imm);
	return a32_either_way(add ? A32_ADD : A32_SUB, add ? A32_ADD : A32_RSB, a, b);
}

static struct pj_pattern high_half(bool add, struct pj_node *a, struct pj_node *b)
{
	/* sbc adds the complement, and the carry. */
	if (add && pj_is_const(b) && a32_fits(~b->imm))
		return PJ_PATTERN(A32_SBC, { a }, .k.imm = ~b->imm);
	return a32_either_way(add ? A32_ADC : A32_SBC, add ? A32_ADC : A32_RSC, a, b);
}

static void select_carry(struct pj_selector *s, struct pj_node *n)
{
	bool add = n->op == PJ_ADD_HIGH;
	struct pj_pattern low = low_half(add, n->arg[0], n->arg[1]);
	struct pj_pattern high = high_half(add, n->arg[2], n->arg[3]);

	low.writes = PJ_FLAGS;
	pj_instantiate(s, pj_low_sum(n), &low);
	pj_instantiate(s, n, &high);
}

static struct pj_node *expand_swap(struct pj_selector *s, struct pj_node *n)
{
	struct pj_node *x = n->arg[0], *mixed;

	if (n->op == PJ_SWAP16 && pj_has(s, PJ_ARM_V6))
		return pj_plain_imm(s->c, PJ_SHR, pj_plain(s->c, PJ_SWAP, x, NULL), 16);
	if (n->op == PJ_SWAP16)
		return pj_swap_by_shifts(s->c, n);
	/* Rotating by a byte puts two bytes in place, and an xor with this corrects the others. */
	mixed = pj_plain(s->c, PJ_XOR, x, pj_plain_imm(s->c, PJ_ROR, x, 16));
	mixed = pj_plain_imm(s->c, PJ_SHR, pj_plain_imm(s->c, PJ_AND, mixed, 0xff00ffff), 8);
	return pj_plain(s->c, PJ_XOR, pj_plain_imm(s->c, PJ_ROR, x, 8), mixed);
}

/* Is @pattern an unshifted ALU operation that needs the constant of @n in a register? */
static bool loads_constant(const struct pj_node *n, const struct pj_pattern *pattern)
{
	const struct pj_node *b = n->arg[1];

	if (!(a32_opcodes[pattern->opcode].traits & PJ_CAN_SET_FLAGS) || pj_is_shift(n->op) ||
	    a32_is_shift(n->arg[0]))
		return false;
	return pj_is_const(b) && (pattern->arg[0] == b || pattern->arg[1] == b);
}

/* Two immediates beat a constant that takes two instructions and a register. */
static struct pj_node *split_immediate(struct pj_selector *s, struct pj_node *n)
{
	struct pj_node *a = n->arg[0], *b = n->arg[1];
	bool subtracts = n->op == PJ_ADD && (s32)b->imm < 0;
	u32 value = subtracts ? -b->imm : b->imm, first, second;

	if (n->op == PJ_SUB || !pj_is_rarely_used(s, b))
		return NULL;
	if (n->op == PJ_AND)
		value = ~value & a->known.may;
	first = value & 0xffU << a32_lowest_chunk(value);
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
	return pj_plain_imm(s->c, n->op, pj_plain_imm(s->c, n->op, a, first), second);
}

static bool is_foldable_compare(const struct pj_node *n)
{
	return pj_is_compare(n) && n->uses == 1;
}

/* Adding a compare's 0 or 1 is a conditional increment. */
static bool select_increment(struct pj_selector *s, struct pj_node *n)
{
	unsigned int side = is_foldable_compare(n->arg[1]) ? 1 : 0;
	struct pj_node *x = n->arg[!side];

	if (!is_foldable_compare(n->arg[side]))
		return false;
	a32_make_if(s, n, &PJ_PATTERN(A32_ADD, { x }, .k.imm = 1), a32_compare(s, n->arg[side]), x);
	return true;
}

static void select_operation(struct pj_selector *s, struct pj_node *n)
{
	struct pj_pattern pattern = a32_match(s, n);
	struct pj_node *simpler = NULL;

	if (n->op == PJ_MUL)
		simpler = pj_multiply_by_shifts(s->c, n, 0);
	else if (!pattern.opcode && pj_is_byte_swap(n))
		simpler = expand_swap(s, n);
	else if (loads_constant(n, &pattern))
		simpler = split_immediate(s, n);
	if (simpler)
		pj_select_as(s, n, simpler);
	else if (pattern.opcode)
		pj_instantiate(s, n, &pattern);
}

void a32_select(struct pj_selector *s, struct pj_node *n)
{
	switch (n->op) {
	case PJ_LOAD:
	case PJ_STORE:
		select_access(s, n);
		break;
	case PJ_REGISTER:
		pj_make(s, n, n->index == PJ_THREAD_REGISTER ? A32_TPIDRURO : A32_TPIDRPRW);
		break;
	case PJ_ATOMIC:
		select_update(s, n);
		break;
	case PJ_BRANCH:
		pj_make(s, NULL, A32_BRANCH, .cond = a32_compare(s, n->arg[0]));
		break;
	case PJ_CMP:
	case PJ_CMP_PAIR:
		a32_choose(s, n, n, pj_const(s->c, 32, 1), pj_const(s->c, 32, 0));
		break;
	case PJ_SELECT:
		a32_choose(s, n, n->arg[0], n->arg[1], n->arg[2]);
		break;
	case PJ_ADD_HIGH:
	case PJ_SUB_HIGH:
		select_carry(s, n);
		break;
	default:
		if (n->op != PJ_ADD || !select_increment(s, n))
			select_operation(s, n);
	}
}
