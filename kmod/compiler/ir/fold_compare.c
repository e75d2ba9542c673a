// SPDX-License-Identifier: GPL-2.0
/*
 * Canonical compares and selects. A constant stands on the right, after ==,
 * !=, < or >=; a compare is unsigned and has 32 bits wherever that is the same.
 */
#include "ir.h"

static bool become(struct pj_node *n, unsigned int cond, struct pj_node *a, struct pj_node *b)
{
	n->cond = pj_is_equality(cond) ? cond & PJ_OUTCOMES : cond;
	return pj_become(n, PJ_CMP, a, b);
}

static bool become_imm(struct pj_compiler *c, struct pj_node *n, unsigned int cond,
		       struct pj_node *a, u64 value)
{
	return become(n, cond, a, pj_const(c, a->bits, value));
}

static bool has_low_half(const struct pj_node *n)
{
	return n->op == PJ_ZEXT || n->op == PJ_SEXT || pj_is_const(n);
}

static bool narrow(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node *a = n->arg[0], *b = n->arg[1];
	unsigned int cond = n->cond;

	if (c->word_bits == 64 && !(has_low_half(a) && has_low_half(b)))
		return false;
	/* Sign extension keeps both orders, and zero extension makes them one. */
	if (pj_fits_u32(&a->fact) && pj_fits_u32(&b->fact))
		cond &= ~PJ_SIGNED;
	else if (!pj_fits_s32(&a->fact) || !pj_fits_s32(&b->fact))
		return false;
	a = pj_plain(c, PJ_TRUNC, a, NULL);
	return become(n, cond, a, pj_plain(c, PJ_TRUNC, b, NULL));
}

static bool is_swap(const struct pj_node *n)
{
	return n->op == PJ_SWAP || n->op == PJ_SWAP16;
}

/* Compares the bits @mask of a swapped value in the byte order that it came in. */
static bool unswap(struct pj_compiler *c, struct pj_node *n, struct pj_node *swapped, u64 mask,
		   u64 value)
{
	mask = pj_evaluate(swapped->op, swapped->bits, mask, 0);
	return become_imm(c, n, n->cond, pj_plain_imm(c, PJ_AND, swapped->arg[0], mask),
			  pj_evaluate(swapped->op, swapped->bits, value, 0));
}

/* Masking the value as it came takes a longer constant, so only some swaps are worth it. */
static bool is_worth_saving(struct pj_compiler *c, const struct pj_node *swap)
{
	if (c->cpu.reversed_loads && swap->arg[0]->op == PJ_LOAD)
		return false;
	return c->cpu.costly_swap || swap->uses <= 1;
}

static bool rewrite_equality(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node *a = n->arg[0], *x = a->arg[0], *y = a->arg[1];
	u64 value = n->arg[1]->imm, mask = pj_mask(a->bits);

	if (a->op == PJ_CMP && a->argc == 2)
		return become(n, (n->cond == PJ_EQ) == value ? a->cond : pj_invert(a->cond), x, y);
	if (value && value == a->fact.may && hweight64(value) == 1)
		return become_imm(c, n, pj_invert(n->cond), a, 0);
	if (is_swap(a))
		return unswap(c, n, a, mask, value);
	if (pj_with_const(a, PJ_AND) && is_swap(x) && (!value || is_worth_saving(c, x)))
		return unswap(c, n, x, y->imm, value);
	if (a->uses > 1)
		return false;
	if (pj_with_const(a, PJ_SHR) && is_swap(x) && is_worth_saving(c, x))
		return unswap(c, n, x, (mask << y->imm) & mask, value << y->imm);
	/* A prefix: shifting it down needs no mask, and leaves a shorter constant. */
	if (pj_with_const(a, PJ_AND) && value && c->split && __ffs64(y->imm) >= 8 &&
	    !(x->fact.may & ~y->imm & ~pj_mask(__ffs64(y->imm))) && x->fact.may > U16_MAX)
		return become_imm(c, n, n->cond, pj_plain_imm(c, PJ_SHR, x, __ffs64(y->imm)),
				  value >> __ffs64(y->imm));
	if (pj_with_const(a, PJ_ADD))
		return become_imm(c, n, n->cond, x, value - y->imm);
	if (pj_with_const(a, PJ_XOR))
		return become_imm(c, n, n->cond, x, value ^ y->imm);
	if (!value && (a->op == PJ_XOR || a->op == PJ_SUB))
		return become(n, n->cond, x, y);
	/* One bit, shifted down only to be tested. */
	if (!value && pj_with_const(a, PJ_AND) && pj_with_const(x, PJ_SHR) && x->uses <= 1 &&
	    y->imm == 1 && x->arg[1]->imm < 16)
		return become_imm(c, n, n->cond,
				  pj_plain_imm(c, PJ_AND, x->arg[0], BIT_ULL(x->arg[1]->imm)), 0);
	return false;
}

static bool rewrite_order(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node *a = n->arg[0];
	u64 value = n->arg[1]->imm;
	u8 cond = n->cond;
	bool below = cond & PJ_LT;

	if ((cond & PJ_OUTCOMES) == PJ_LE || (cond & PJ_OUTCOMES) == PJ_GT)
		return pj_nudge(&cond, a->bits, &value) && become_imm(c, n, cond, a, value);
	/* The sign of a narrower number is one of its bits. */
	if (cond & PJ_SIGNED && !value && pj_extended_bits(a) && a->uses <= 1)
		return become_imm(c, n, below ? PJ_NE : PJ_EQ,
				  pj_plain_imm(c, PJ_AND, a->arg[0]->arg[0],
					       BIT_ULL(pj_extended_bits(a) - 1)), 0);
	if (cond & PJ_SIGNED)
		return false;
	if (value == 1)
		return become_imm(c, n, below ? PJ_EQ : PJ_NE, a, 0);
	if (value == BIT_ULL(a->bits - 1))
		return become_imm(c, n, pj_invert(cond) | PJ_SIGNED, a, 0);
	/* A mask that changes only values which are too large either way. */
	if (pj_with_const(a, PJ_AND) && a->arg[1]->imm < S32_MAX) {
		const struct pj_fact *x = &a->arg[0]->fact;
		s64 size = a->arg[1]->imm + 1;

		if (hweight64(size) == 1 && x->smax < size && x->smin >= (s64)value - size &&
		    value < (u64)size)
			return become(n, cond, a->arg[0], n->arg[1]);
	}
	return false;
}

/* "a + 1 > b" is "a >= b" if the sum cannot wrap. */
static bool drop_increment(struct pj_node *n, unsigned int side)
{
	unsigned int cond = side ? pj_mirror(n->cond) : n->cond;
	struct pj_node *sum = n->arg[side];
	const struct pj_fact *f;

	if (((cond & PJ_OUTCOMES) != PJ_GT && (cond & PJ_OUTCOMES) != PJ_LE) ||
	    !pj_with_const(sum, PJ_ADD) || !pj_is(sum->arg[1], 1) || sum->uses > 1)
		return false;
	f = &sum->arg[0]->fact;
	if (cond & PJ_SIGNED ? f->smax == (s64)(pj_mask(f->bits) >> 1) :
			       f->umax == pj_mask(f->bits))
		return false;
	return become(n, cond ^ PJ_EQ, sum->arg[0], n->arg[!side]);
}

bool pj_rewrite_compare(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node *a = n->arg[0], *b = n->arg[1];

	if (n->argc > 2)
		return n->arg[2] == n->arg[3] && become(n, n->cond & ~PJ_SIGNED, a, b);
	if (pj_is_const(a))
		return become(n, pj_mirror(n->cond), b, a);
	if (a->bits == 64 && narrow(c, n))
		return true;
	if (n->cond & PJ_SIGNED && a->fact.smin >= 0 && b->fact.smin >= 0)
		return become(n, n->cond & ~PJ_SIGNED, a, b);
	if (!pj_is_const(b)) {
		if (pj_is_equality(n->cond) && a->op == PJ_SWAP && b->op == PJ_SWAP)
			return become(n, n->cond, a->arg[0], b->arg[0]);
		return drop_increment(n, 0) || drop_increment(n, 1);
	}
	if (a->op == PJ_SELECT && pj_is_const(a->arg[1]) && pj_is_const(a->arg[2])) {
		bool yes = pj_holds(n->cond, a->bits, a->arg[1]->imm, b->imm);

		if (yes != pj_holds(n->cond, a->bits, a->arg[2]->imm, b->imm))
			return become_imm(c, n, yes ? PJ_NE : PJ_EQ, a->arg[0], 0);
	}
	return pj_is_equality(n->cond) ? rewrite_equality(c, n) : rewrite_order(c, n);
}

static bool is_negation(const struct pj_node *n, const struct pj_node *of)
{
	return n->op == PJ_SUB && pj_is(n->arg[0], 0) && n->arg[1] == of;
}

/* Is @n one more than @of? */
static bool is_successor(const struct pj_node *n, const struct pj_node *of)
{
	if (pj_is_const(of))
		return pj_is(n, of->imm + 1);
	return pj_with_const(n, PJ_ADD) && n->arg[0] == of && pj_is(n->arg[1], 1);
}

/* Selects on the sign of a value need no compare: its sign bit makes a mask. */
static bool rewrite_sign_select(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node *test = n->arg[0], *x = test->arg[0], *sign;
	struct pj_node *negative = n->arg[test->cond & PJ_LT ? 1 : 2];
	struct pj_node *otherwise = n->arg[test->cond & PJ_LT ? 2 : 1];
	bool absolute = otherwise == x && is_negation(negative, x);

	if (!absolute && !(otherwise == x && pj_is(negative, 0)))
		return false;
	if (absolute && c->cpu.predicates)
		return false;
	sign = pj_plain_imm(c, PJ_SAR, x, x->bits - 1);
	if (absolute)
		return pj_become(n, PJ_SUB, pj_plain(c, PJ_XOR, x, sign), sign);
	return pj_become(n, PJ_AND, x, pj_plain_imm(c, PJ_XOR, sign, -1));
}

bool pj_rewrite_select(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node *test = n->arg[0], *yes = n->arg[1], *no = n->arg[2];
	struct pj_node *a = test->arg[0], *b = test->arg[1];

	if (n->bits == 32 && is_successor(yes, no) && !c->cpu.flag_fields)
		return pj_become(n, PJ_ADD, no, test);
	if (test->op != PJ_CMP || test->argc != 2)
		return false;
	if (n->bits == 32 && pj_is(yes, 0) && pj_is(no, 1))
		return become(n, pj_invert(test->cond), a, b);
	if (n->bits == 32 && is_successor(no, yes) && !c->cpu.flag_fields)
		return pj_become(n, PJ_ADD, yes, pj_plain_compare(c, pj_invert(test->cond), a, b));
	if (test->cond & PJ_SIGNED && pj_is(b, 0) && n->bits <= c->word_bits &&
	    ((test->cond & PJ_OUTCOMES) == PJ_LT || (test->cond & PJ_OUTCOMES) == PJ_GE))
		return rewrite_sign_select(c, n);
	return false;
}
