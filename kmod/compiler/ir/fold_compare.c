// SPDX-License-Identifier: GPL-2.0
/*
 * Canonical forms of compares and selects. A constant is the second operand, after ==, !=,
 * < or >=. A compare is unsigned and has 32 bits wherever that gives the same result.
 */
#include "ir.h"

static bool morph(struct pj_compiler *c, struct pj_node *n, unsigned int cond, struct pj_node *a,
		  struct pj_node *b)
{
	n->cond = pj_canonical_cond(cond);
	return pj_morph(c, n, PJ_CMP, a, b);
}

static bool morph_imm(struct pj_compiler *c, struct pj_node *n, unsigned int cond,
		      struct pj_node *a, u64 value)
{
	return morph(c, n, cond, a, pj_const(c, a->bits, value));
}

static bool has_low_half(const struct pj_node *n)
{
	return pj_is_extension(n) || pj_is_const(n);
}

static bool narrow(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node *a = n->arg[0], *b = n->arg[1];
	unsigned int cond = n->cond;

	if (c->word_bits == 64 && !(has_low_half(a) && has_low_half(b)))
		return false;
	/* Sign extension keeps both orders. After zero extension, both are the unsigned one. */
	if (pj_fits_u32(&a->known) && pj_fits_u32(&b->known))
		cond &= ~PJ_SIGNED;
	else if (!pj_fits_s32(&a->known) || !pj_fits_s32(&b->known))
		return false;
	a = pj_plain(c, PJ_TRUNC, a, NULL);
	return morph(c, n, cond, a, pj_plain(c, PJ_TRUNC, b, NULL));
}

/* Makes @n compare the bits @mask of @swapped with @value, without the byte swap. */
static bool unswap(struct pj_compiler *c, struct pj_node *n, struct pj_node *swapped, u64 mask,
		   u64 value)
{
	mask = pj_evaluate(swapped->op, swapped->bits, mask, 0);
	value = pj_evaluate(swapped->op, swapped->bits, value, 0);
	return morph_imm(c, n, n->cond, pj_plain_imm(c, PJ_AND, swapped->arg[0], mask), value);
}

/* Masking the unswapped value takes a longer constant, so it does not always pay. */
static bool is_worth_unswapping(struct pj_compiler *c, const struct pj_node *swap)
{
	if (c->cpu.reversed_loads && swap->arg[0]->op == PJ_LOAD)
		return false;
	return c->cpu.costly_swap || pj_has_one_use(swap);
}

/* Does @n clear only the low 8 or more bits of a wide value, as a netmask does? */
static bool is_prefix_mask(const struct pj_node *n)
{
	u64 may, mask;

	if (!pj_with_const(n, PJ_AND))
		return false;
	may = n->arg[0]->known.may;
	mask = n->arg[1]->imm;
	return may > U16_MAX && __ffs64(mask) >= 8 && !((may & ~mask) >> __ffs64(mask));
}

/* Is @n "x >> count & 1", for a bit that a short immediate can reach in place? */
static bool extracts_low_bit(const struct pj_node *n)
{
	const struct pj_node *shift = n->arg[0];

	return n->op == PJ_AND && pj_is(n->arg[1], 1) && pj_with_const(shift, PJ_SHR) &&
	       pj_has_one_use(shift) && shift->arg[1]->imm < 16;
}

/* @n compares a, which is "x op y", with a constant. */
static bool rewrite_equality(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node *a = n->arg[0], *x = a->arg[0], *y = a->arg[1];
	u64 value = n->arg[1]->imm, mask = pj_ones(a->bits);

	/* The rules below drop bits of the constant that the operand cannot have. */
	if (value & ~a->known.may)
		return false;
	if (a->op == PJ_CMP)
		return morph(c, n, pj_cond_if(a->cond, (n->cond == PJ_EQ) == value), x, y);
	/* With only one bit that can be set, a test against zero says the same. */
	if (value && value == a->known.may && hweight64(value) == 1)
		return morph_imm(c, n, pj_invert(n->cond), a, 0);
	if (pj_is_byte_swap(a))
		return unswap(c, n, a, mask, value);
	if (pj_with_const(a, PJ_AND) && pj_is_byte_swap(x) && (!value || is_worth_unswapping(c, x)))
		return unswap(c, n, x, y->imm, value);

	/* The remaining rules pay only if they leave a unused. */
	if (!pj_has_one_use(a))
		return false;
	if (pj_with_const(a, PJ_SHR) && pj_is_byte_swap(x) && is_worth_unswapping(c, x))
		return unswap(c, n, x, (mask << y->imm) & mask, value << y->imm);
	/* Shifting a prefix down needs no mask, and leaves a shorter constant. */
	if (value && pj_has_property(c, PJ_HAS_ONLY_WORDS) && is_prefix_mask(a)) {
		unsigned int count = __ffs64(y->imm);

		return morph_imm(c, n, n->cond, pj_plain_imm(c, PJ_SHR, x, count), value >> count);
	}
	if (pj_with_const(a, PJ_ADD))
		return morph_imm(c, n, n->cond, x, value - y->imm);
	if (pj_with_const(a, PJ_XOR))
		return morph_imm(c, n, n->cond, x, value ^ y->imm);
	if (!value && (a->op == PJ_XOR || a->op == PJ_SUB))
		return morph(c, n, n->cond, x, y);
	if (!value && extracts_low_bit(a)) {
		mask = BIT_ULL(x->arg[1]->imm);
		return morph_imm(c, n, n->cond, pj_plain_imm(c, PJ_AND, x->arg[0], mask), 0);
	}
	return false;
}

/* Is @n a mask that changes only values that are at least @limit both before and after it? */
static bool masks_only_above(const struct pj_node *n, u64 limit)
{
	const struct pj_known *x;
	s64 size;

	if (!pj_with_const(n, PJ_AND) || n->arg[1]->imm >= S32_MAX)
		return false;
	x = &n->arg[0]->known;
	size = n->arg[1]->imm + 1;
	return hweight64(size) == 1 && limit < (u64)size && x->smax < size &&
	       x->smin >= (s64)limit - size;
}

static bool rewrite_order(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node *a = n->arg[0];
	u64 value = n->arg[1]->imm;
	u8 cond = n->cond;
	bool below = cond & PJ_LT;

	if (pj_is_gt_or_le(cond))
		return pj_adjust_constant(&cond, a->bits, &value) &&
		       morph_imm(c, n, cond, a, value);
	/* The sign of a narrower number is one of its bits. */
	if (cond & PJ_SIGNED && !value && pj_extended_bits(a) && pj_has_one_use(a)) {
		u64 sign = BIT_ULL(pj_extended_bits(a) - 1);
		struct pj_node *bit = pj_plain_imm(c, PJ_AND, a->arg[0]->arg[0], sign);

		return morph_imm(c, n, below ? PJ_NE : PJ_EQ, bit, 0);
	}
	if (cond & PJ_SIGNED)
		return false;
	if (value == 1)
		return morph_imm(c, n, below ? PJ_EQ : PJ_NE, a, 0);
	if (value == BIT_ULL(a->bits - 1))
		return morph_imm(c, n, pj_invert(cond) | PJ_SIGNED, a, 0);
	if (masks_only_above(a, value))
		return morph(c, n, cond, a->arg[0], n->arg[1]);
	return false;
}

/* "a + 1 > b" is "a >= b" if the sum cannot wrap. */
static bool drop_increment(struct pj_compiler *c, struct pj_node *n, unsigned int side)
{
	unsigned int cond = side ? pj_swap_cond(n->cond) : n->cond;
	struct pj_node *sum = n->arg[side];

	if (!pj_is_gt_or_le(cond) || sum->op != PJ_ADD || !pj_is(sum->arg[1], 1) ||
	    !pj_has_one_use(sum))
		return false;
	if (!pj_can_add(&sum->arg[0]->known, 1, cond & PJ_SIGNED))
		return false;
	return morph(c, n, cond ^ PJ_EQ, sum->arg[0], n->arg[!side]);
}

bool pj_rewrite_compare(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node *a = n->arg[0], *b = n->arg[1];

	/* Of two pairs with the same high half, the low halves decide. */
	if (n->op == PJ_CMP_PAIR)
		return n->arg[2] == n->arg[3] && morph(c, n, n->cond & ~PJ_SIGNED, a, b);
	if (pj_is_const(a))
		return morph(c, n, pj_swap_cond(n->cond), b, a);
	if (a->bits == 64 && narrow(c, n))
		return true;
	if (n->cond & PJ_SIGNED && a->known.smin >= 0 && b->known.smin >= 0)
		return morph(c, n, n->cond & ~PJ_SIGNED, a, b);
	if (!pj_is_const(b)) {
		if (pj_is_equality(n->cond) && a->op == PJ_SWAP && b->op == PJ_SWAP)
			return morph(c, n, n->cond, a->arg[0], b->arg[0]);
		return drop_increment(c, n, 0) || drop_increment(c, n, 1);
	}
	if (a->op == PJ_SELECT && pj_is_const(a->arg[1]) && pj_is_const(a->arg[2])) {
		bool yes = pj_holds(n->cond, a->bits, a->arg[1]->imm, b->imm);

		if (yes != pj_holds(n->cond, a->bits, a->arg[2]->imm, b->imm))
			return morph_imm(c, n, yes ? PJ_NE : PJ_EQ, a->arg[0], 0);
	}
	return pj_is_equality(n->cond) ? rewrite_equality(c, n) : rewrite_order(c, n);
}

/* Is @n one more than @of? */
static bool is_successor(const struct pj_node *n, const struct pj_node *of)
{
	if (pj_is_const(of))
		return pj_is(n, of->imm + 1);
	return pj_is_offset_from(n, of, 1);
}

/* A select on a value's sign needs no compare, as an arithmetic shift makes a mask. */
static bool rewrite_sign_select(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node *test = n->arg[0], *x = test->arg[0], *sign;
	struct pj_node *negative = pj_select_arm(n, test->cond & PJ_LT);
	struct pj_node *otherwise = pj_select_arm(n, !(test->cond & PJ_LT));
	bool absolute = pj_is_negation(negative) && negative->arg[1] == x;

	/* Either abs(x) or max(x, 0). */
	if (otherwise != x || (!absolute && !pj_is(negative, 0)))
		return false;
	if (absolute && c->cpu.predicates)
		return false;
	sign = pj_plain_imm(c, PJ_SAR, x, x->bits - 1);
	if (absolute)
		return pj_morph(c, n, PJ_SUB, pj_plain(c, PJ_XOR, x, sign), sign);
	return pj_morph(c, n, PJ_AND, x, pj_plain_imm(c, PJ_XOR, sign, -1));
}

bool pj_rewrite_select(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node *test = n->arg[0], *yes = n->arg[1], *no = n->arg[2];
	struct pj_node *a = test->arg[0], *b = test->arg[1];

	if (n->bits == 32 && is_successor(yes, no) && !c->cpu.flag_registers)
		return pj_morph(c, n, PJ_ADD, no, test);
	if (test->op != PJ_CMP)
		return false;
	if (n->bits == 32 && pj_is(yes, 0) && pj_is(no, 1))
		return morph(c, n, pj_invert(test->cond), a, b);
	if (n->bits == 32 && is_successor(no, yes) && !c->cpu.flag_registers)
		return pj_morph(c, n, PJ_ADD, yes,
				pj_plain_compare(c, pj_invert(test->cond), a, b));
	if (test->cond & PJ_SIGNED && pj_is_lt_or_ge(test->cond) && pj_is(b, 0) &&
	    n->bits <= c->word_bits)
		return rewrite_sign_select(c, n);
	return false;
}
