/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Conditions. Each is the set of outcomes of a comparison for which it holds, so its
 * inverse is the complement, and implication is inclusion.
 */
#ifndef PJ_COND_H
#define PJ_COND_H

#include "known.h"

enum pj_cond {
	PJ_LT = 1,
	PJ_EQ = 2,
	PJ_GT = 4,
	PJ_LE = PJ_LT | PJ_EQ,
	PJ_GE = PJ_GT | PJ_EQ,
	PJ_NE = PJ_LT | PJ_GT,
	PJ_OUTCOMES = PJ_LT | PJ_EQ | PJ_GT,
	PJ_SIGNED = 8,
};

static inline unsigned int pj_invert(unsigned int cond)
{
	return cond ^ PJ_OUTCOMES;
}

/* The condition that holds if a test of @cond gave @truth. */
static inline unsigned int pj_cond_if(unsigned int cond, bool truth)
{
	return truth ? cond : pj_invert(cond);
}

static inline bool pj_is_lt_or_ge(unsigned int cond)
{
	return (cond & PJ_OUTCOMES) == PJ_LT || (cond & PJ_OUTCOMES) == PJ_GE;
}

static inline bool pj_is_gt_or_le(unsigned int cond)
{
	return (cond & PJ_OUTCOMES) == PJ_GT || (cond & PJ_OUTCOMES) == PJ_LE;
}

static inline bool pj_is_equality(unsigned int cond)
{
	return !(cond & PJ_LT) == !(cond & PJ_GT);
}

/* An equality is the same signed or not, and is kept unsigned. */
static inline unsigned int pj_canonical_cond(unsigned int cond)
{
	return pj_is_equality(cond) ? cond & PJ_OUTCOMES : cond;
}

/* The condition that holds with the operands exchanged. */
static inline unsigned int pj_swap_cond(unsigned int cond)
{
	return pj_is_equality(cond) ? cond : cond ^ PJ_NE;
}

/* Returns 1 if @cond holds for all the @possible outcomes, 0 if for none, and otherwise -1. */
static inline int pj_decide(unsigned int cond, unsigned int possible)
{
	if (!(possible & ~cond))
		return 1;
	return possible & cond ? -1 : 0;
}

/* The values from first to first + span, wrapping at the operand's width. */
struct pj_interval {
	u64 first, span;
};

bool pj_holds(unsigned int cond, unsigned int bits, u64 a, u64 b);
bool pj_adjust_constant(u8 *cond, unsigned int bits, u64 *constant);
bool pj_interval_of(unsigned int cond, unsigned int bits, u64 constant, struct pj_interval *set);
bool pj_interval_union(struct pj_interval *set, const struct pj_interval *other, unsigned int bits);

#endif
