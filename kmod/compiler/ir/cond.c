// SPDX-License-Identifier: GPL-2.0
/* Comparisons with constants, and the intervals that they select. */
#include "cond.h"

static u64 lowest(unsigned int cond, unsigned int bits)
{
	return cond & PJ_SIGNED ? BIT_ULL(bits - 1) : 0;
}

static u64 highest(unsigned int cond, unsigned int bits)
{
	return (lowest(cond, bits) - 1) & pj_mask(bits);
}

bool pj_holds(unsigned int cond, unsigned int bits, u64 a, u64 b)
{
	/* Flipping the sign bits turns the signed order into the unsigned one. */
	a ^= lowest(cond, bits);
	b ^= lowest(cond, bits);
	if (a == b)
		return cond & PJ_EQ;
	return cond & (a < b ? PJ_LT : PJ_GT);
}

/* Restates "x < 5" as "x <= 4" and so on. Fails where the constant would wrap. */
bool pj_adjust_constant(u8 *cond, unsigned int bits, u64 *constant)
{
	bool down = pj_is_lt_or_ge(*cond);

	if (pj_is_equality(*cond))
		return false;
	if (*constant == (down ? lowest(*cond, bits) : highest(*cond, bits)))
		return false;
	*constant = (down ? *constant - 1 : *constant + 1) & pj_mask(bits);
	*cond ^= PJ_EQ;
	return true;
}

/* The values that satisfy "x cond constant". Fails if there are none. */
bool pj_interval_of(unsigned int cond, unsigned int bits, u64 constant, struct pj_interval *set)
{
	bool strict = !(cond & PJ_EQ);
	/* For "!=" the interval wraps, from just above the constant to just below it. */
	u64 first = constant + strict, last = constant - strict;

	if (!pj_is_equality(cond)) {
		u64 end = cond & PJ_LT ? lowest(cond, bits) : highest(cond, bits);

		if (constant == end && strict)
			return false;
		if (cond & PJ_LT)
			first = end;
		else
			last = end;
	}
	set->first = first & pj_mask(bits);
	set->span = (last - first) & pj_mask(bits);
	return true;
}

/* Extends @set by @other if that starts within it or just past its end. */
static bool extend(struct pj_interval *set, const struct pj_interval *other, u64 mask)
{
	u64 distance = (other->first - set->first) & mask;

	if (distance && distance - 1 > set->span)
		return false;
	set->span = other->span > mask - distance ? mask : max(set->span, distance + other->span);
	return true;
}

/* Fails, and changes nothing, unless the union is one interval. */
bool pj_interval_union(struct pj_interval *set, const struct pj_interval *other, unsigned int bits)
{
	struct pj_interval from_other = *other;

	if (extend(set, other, pj_mask(bits)))
		return true;
	if (!extend(&from_other, set, pj_mask(bits)))
		return false;
	*set = from_other;
	return true;
}
