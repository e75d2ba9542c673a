// SPDX-License-Identifier: GPL-2.0
/*
 * Compares of two pointers into one region become compares of their offsets:
 * "data + 14 > end" is "length < 14".
 */
#include "flow.h"

/* Is @sum a constant plus "x", "-x" or "x - y"? */
static bool is_difference(const struct pj_linear *sum)
{
	const struct pj_term *terms = sum->terms;

	if (sum->count == 1)
		return pj_is_unit_term(&terms[0]);
	return sum->count == 2 && pj_is_unit_term(&terms[0]) && pj_is_unit_term(&terms[1]) &&
	       terms[0].scale != terms[1].scale;
}

static bool compares_pointers(const struct pj_node *n)
{
	return n->op == PJ_CMP && !(n->cond & PJ_SIGNED) && n->arg[0]->known.base &&
	       n->arg[1]->known.base;
}

void pj_compare_offsets(struct pj_flow *flow, struct pj_node *n)
{
	struct pj_node *left, *right;
	struct pj_compiler *c = flow->c;
	struct pj_linear __uninitialized sum;
	u8 cond = n->cond;
	bool exact;

	if (pj_has_property(c, PJ_HAS_ONLY_WORDS) || !compares_pointers(n) ||
	    pj_known_is_const(&n->known))
		return;
	flow->keeps_phis = true;
	exact = pj_difference(flow, n->arg[0], n->arg[1], false, &sum);
	flow->keeps_phis = false;
	if (!exact || !is_difference(&sum))
		return;

	/* Make it "left + constant cond right", with the constant not negative if it stays. */
	if (sum.count == 1 ? sum.terms[0].scale < 0 : sum.constant < 0) {
		pj_linear_negate(&sum);
		cond = pj_swap_cond(cond);
	}
	if (sum.terms[0].scale < 0)
		swap(sum.terms[0], sum.terms[1]);
	left = pj_resize(c, sum.terms[0].node, 64);
	if (sum.count == 1) {
		right = pj_const(c, 64, -sum.constant);
	} else {
		right = pj_resize(c, sum.terms[1].node, 64);
		left = pj_build_imm(c, PJ_ADD, left, sum.constant);
	}
	/* The terms are small, so the signed sums are exact. */
	if (!pj_is_small(&left->known))
		return;
	n->cond = pj_is_equality(cond) ? cond : cond | PJ_SIGNED;
	pj_set_args(c, n, left, right);
}

/* Records the packet's proven length in a branch, so that safe loads can fill its delay slot. */
void pj_note_readable(struct pj_node *n, const struct pj_node *length)
{
	if (n->op == PJ_BRANCH || n->op == PJ_GUARD)
		n->readable = min_t(u64, length->known.umin, U16_MAX);
}
