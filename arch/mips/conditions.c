// SPDX-License-Identifier: GPL-2.0
/*
 * Selects conditions, without flags. An ordered compare is one slt or sltu, perhaps
 * with its operands exchanged or its sense inverted; equality is a difference of zero.
 */
#include "mips.h"

/* A test restated as "value != 0" or "value == 0". */
struct zero_test {
	struct pj_node *value;
	enum pj_cond cond;
};

static struct pj_node *difference(struct pj_compiler *c, const struct pj_test *t)
{
	/* xori cannot take a negative constant, but addiu can subtract it. */
	if (pj_is_const(t->b) && t->b->imm > U16_MAX && pj_fits_s16(-(u64)pj_signed_imm(t->b)))
		return pj_plain_imm(c, PJ_ADD, t->a, -t->b->imm);
	return pj_plain(c, PJ_XOR, t->a, t->b);
}

/* Restates the ordered compare @t as < or >=. Returns true for the latter. */
static bool restate_as_less(struct pj_compiler *c, struct pj_test *t)
{
	if (!pj_is_lt_or_ge(t->cond) && !pj_adjust_test(c, t))
		pj_swap_test(t);
	return t->cond & PJ_EQ;
}

static void set_on_less(struct pj_selector *s, struct pj_node *result, const struct pj_test *t)
{
	bool is_signed = t->cond & PJ_SIGNED;

	if (pj_is_s16(t->b))
		pj_make(s, result, is_signed ? MI_SLTI : MI_SLTIU, { t->a }, .k.imm = t->b->imm);
	else
		pj_make(s, result, is_signed ? MI_SLT : MI_SLTU, { t->a, t->b });
}

/* A value is at least a large power of two if any of its top bits is set. */
static bool tests_top_bits(const struct pj_test *t)
{
	if (t->cond & PJ_SIGNED || !pj_is_lt_or_ge(t->cond))
		return false;
	return pj_is_const(t->b) && !pj_is_s16(t->b) && hweight64(t->b->imm) == 1;
}

static struct zero_test against_zero(struct pj_selector *s, struct pj_test *t)
{
	bool inverted;

	if (pj_is_equality(t->cond))
		return (struct zero_test){ difference(s->c, t), t->cond };
	if (tests_top_bits(t))
		return (struct zero_test){ pj_plain_imm(s->c, PJ_SHR, t->a, __ffs64(t->b->imm)),
					   t->cond & PJ_LT ? PJ_EQ : PJ_NE };
	inverted = restate_as_less(s->c, t);
	set_on_less(s, PJ_TEMPORARY, t);
	return (struct zero_test){ PJ_TEMPORARY, inverted ? PJ_EQ : PJ_NE };
}

void mi_select_branch(struct pj_selector *s, struct pj_node *n)
{
	struct pj_test t = pj_test_of(s->c, n->arg[0]), sign = t;
	struct zero_test z;

	if (pj_is_equality(t.cond)) {
		pj_make(s, NULL, MI_BRANCH, { t.a, t.b }, .cond = t.cond);
	} else if (t.cond & PJ_SIGNED &&
		   (pj_is(t.b, 0) || (pj_adjust_test(s->c, &sign) && pj_is(sign.b, 0)))) {
		pj_make(s, NULL, MI_BRANCH, { t.a }, .cond = sign.cond);
	} else {
		z = against_zero(s, &t);
		pj_make(s, NULL, MI_BRANCH, { z.value }, .cond = z.cond);
	}
}

void mi_select_compare(struct pj_selector *s, struct pj_node *n)
{
	struct pj_test t = pj_test_of(s->c, n);

	if ((t.cond & PJ_OUTCOMES) == PJ_EQ) {
		pj_make(s, n, MI_SLTIU, { difference(s->c, &t) }, .k.imm = 1);
	} else if (pj_is_equality(t.cond)) {
		pj_make(s, n, MI_SLTU, { NULL, difference(s->c, &t) });
	} else if (restate_as_less(s->c, &t)) {
		set_on_less(s, PJ_TEMPORARY, &t);
		pj_make(s, n, MI_XORI, { PJ_TEMPORARY }, .k.imm = 1);
	} else {
		set_on_less(s, n, &t);
	}
}

void mi_select_choice(struct pj_selector *s, struct pj_node *n)
{
	struct pj_test t = pj_test_of(s->c, n->arg[0]);
	struct pj_node *moved = n->arg[1], *kept = n->arg[2];
	struct zero_test z = against_zero(s, &t);

	/* Zero is better as the moved value, where $zero supplies it. */
	if (pj_is(kept, 0)) {
		swap(moved, kept);
		z.cond = pj_invert(z.cond);
	}
	pj_make(s, n, MI_MOV, { moved, z.value, NULL, kept }, .cond = z.cond);
}
