// SPDX-License-Identifier: GPL-2.0
/* The lattice of abstract values, and how a comparison refines them. */
#include "cond.h"

void pj_known_any(struct pj_known *k, unsigned int bits)
{
	k->may = pj_ones(bits);
	k->must = 0;
	k->umin = 0;
	k->umax = k->may;
	k->smax = k->may >> 1;
	k->smin = ~k->smax;
	k->bits = bits;
	k->base = PJ_NO_REGION;
}

void pj_known_const(struct pj_known *k, unsigned int bits, u64 value)
{
	k->may = value;
	k->must = value;
	k->umin = value;
	k->umax = value;
	k->smin = pj_signed(value, bits);
	k->smax = k->smin;
	k->bits = bits;
	k->base = PJ_NO_REGION;
}

void pj_known_range(struct pj_known *k, unsigned int bits, u64 low, u64 high)
{
	pj_known_any(k, bits);
	k->umin = low;
	k->umax = high;
	pj_known_normalize(k);
}

/* The address @base, which lies @remainder past a multiple of @alignment. */
void pj_known_pointer(struct pj_known *k, unsigned int bits, u32 base, unsigned int alignment,
		      unsigned int remainder)
{
	pj_known_any(k, bits);
	k->umin = PJ_LOW_GAP;
	k->umax -= pj_max_offset(base);
	k->may = (k->may & ~(u64)(alignment - 1)) | remainder;
	k->must = remainder;
	k->base = base == PJ_PACKET ? PJ_NO_REGION : base;
	k->base_bits = bits;
	k->low = 0;
	k->high = 0;
	pj_known_normalize(k);
}

/*
 * Is base + offset sure not to wrap? A base lies at least PJ_LOW_GAP above zero and
 * pj_max_offset() below the top of the address space. With an offset between those, the
 * sum is the same in a machine word as in the integers, so two such pointers compare as
 * their offsets do.
 */
bool pj_offset_is_exact(const struct pj_known *k)
{
	if (!k->base || k->bits < k->base_bits || k->low < -PJ_LOW_GAP)
		return false;
	return k->bits > k->base_bits || k->high <= pj_max_offset(k->base);
}

static void signed_from_unsigned(struct pj_known *k)
{
	s64 low = pj_signed(k->umin, k->bits), high = pj_signed(k->umax, k->bits);

	if (low <= high) {
		k->smin = max(k->smin, low);
		k->smax = min(k->smax, high);
	} else if (k->smin > high) {
		k->smin = max(k->smin, low);
	} else if (k->smax < low) {
		k->smax = min(k->smax, high);
	}
}

/* Refines the known bits and the ranges from each other. Returns false if no value is left. */
bool pj_known_normalize(struct pj_known *k)
{
	u64 mask = pj_ones(k->bits), unknown, step;

	if (pj_offset_is_exact(k)) {
		k->umin = max_t(u64, k->umin, PJ_LOW_GAP + k->low);
		k->umax = min(k->umax, pj_ones(k->base_bits) - pj_max_offset(k->base) + k->high);
	}
	k->umin = max(k->umin, k->must);
	k->umax = min(k->umax, k->may);
	if (k->umin > k->umax || k->must & ~k->may)
		return false;

	/* Round the ends of the range to values that have the known low bits. */
	unknown = k->may & ~k->must;
	step = (unknown & -unknown) - 1;
	k->umin += (k->must - k->umin) & step;
	k->umax -= (k->umax - k->must) & step;

	signed_from_unsigned(k);
	if ((k->smin < 0) == (k->smax < 0)) {
		k->umin = max(k->umin, k->smin & mask);
		k->umax = min(k->umax, k->smax & mask);
	}

	/* The leading bits that the two ends share are known. */
	unknown = pj_mask(fls64(k->umin ^ k->umax));
	k->must |= k->umin & ~unknown;
	k->may &= k->umin | unknown;
	return k->umin <= k->umax && k->smin <= k->smax && !(k->must & ~k->may) &&
	       (!k->base || k->low <= k->high);
}

/* Refines @k by @other. If they contradict each other, fails and leaves @k undefined. */
bool pj_known_intersect(struct pj_known *k, const struct pj_known *other)
{
	k->may &= other->may;
	k->must |= other->must;
	k->umin = max(k->umin, other->umin);
	k->umax = min(k->umax, other->umax);
	k->smin = max(k->smin, other->smin);
	k->smax = min(k->smax, other->smax);
	if (other->base && !k->base) {
		k->base = other->base;
		k->base_bits = other->base_bits;
		k->low = other->low;
		k->high = other->high;
	} else if (other->base && other->base == k->base) {
		k->low = max(k->low, other->low);
		k->high = min(k->high, other->high);
	}
	return pj_known_normalize(k);
}

/* The same, but a failure changes nothing. */
bool pj_known_try_intersect(struct pj_known *k, const struct pj_known *other)
{
	const struct pj_known before = *k;

	if (pj_known_intersect(k, other))
		return true;
	*k = before;
	return false;
}

/* Makes @k hold for @other's values too. */
void pj_known_join(struct pj_known *k, const struct pj_known *other)
{
	k->may |= other->may;
	k->must &= other->must;
	k->umin = min(k->umin, other->umin);
	k->umax = max(k->umax, other->umax);
	k->smin = min(k->smin, other->smin);
	k->smax = max(k->smax, other->smax);
	if (k->base && k->base == other->base) {
		k->low = min(k->low, other->low);
		k->high = max(k->high, other->high);
	} else {
		k->base = PJ_NO_REGION;
	}
}

bool pj_known_contains(const struct pj_known *k, const struct pj_known *other)
{
	if (k->base && (k->base != other->base || k->low > other->low || k->high < other->high))
		return false;
	return !(other->may & ~k->may) && !(k->must & ~other->must) &&
	       k->umin <= other->umin && k->umax >= other->umax &&
	       k->smin <= other->smin && k->smax >= other->smax;
}

/* Widening: a join that moves each changed bound to a threshold, so that loops converge fast. */
void pj_known_widen(struct pj_known *k, const struct pj_known *other)
{
	const struct pj_known before = *k;
	u64 mask = pj_ones(k->bits), moved;

	pj_known_join(k, other);
	moved = (k->may ^ before.may) | (k->must ^ before.must);
	if (moved) {
		/* Forget every bit from the lowest that changed. */
		moved = -(moved & -moved);
		k->may = (k->may | moved) & mask;
		k->must &= ~moved;
	}
	if (k->umin < before.umin)
		k->umin = 0;
	if (k->umax > before.umax)
		k->umax = pj_fits_u32(k) ? U32_MAX : mask;
	if (k->smin < before.smin)
		k->smin = ~(mask >> 1);
	if (k->smax > before.smax)
		k->smax = mask >> 1;
	if (k->base && k->low < before.low) {
		if (k->low < -PJ_LOW_GAP / 2)
			k->base = PJ_NO_REGION;
		k->low = k->low < 0 ? -PJ_LOW_GAP / 2 : 0;
	}
	if (k->base && k->high > before.high) {
		if (k->high > PJ_HIGH_GAP / 2)
			k->base = PJ_NO_REGION;
		k->high = PJ_HIGH_GAP / 2;
	}
	pj_known_normalize(k);
}

/* The largest power of two up to 8 that divides the value. */
unsigned int pj_known_alignment(const struct pj_known *k)
{
	return 1 << __ffs((u32)k->may | 8);
}

static bool ordered_by_offset(const struct pj_known *a, const struct pj_known *b)
{
	return a->base == b->base && pj_offset_is_exact(a) && pj_offset_is_exact(b);
}

/* How two ranges can compare. A macro, as it serves signed and unsigned fields. */
#define OUTCOMES(a, b, first, last)						\
	(((a)->first < (b)->last ? PJ_LT : 0) | ((a)->last > (b)->first ? PJ_GT : 0) |	\
	 ((a)->first <= (b)->last && (a)->last >= (b)->first ? PJ_EQ : 0))

/* The outcomes that comparing @a with @b can have. */
unsigned int pj_known_outcomes(const struct pj_known *a, const struct pj_known *b, bool is_signed)
{
	unsigned int by_unsigned = OUTCOMES(a, b, umin, umax);
	unsigned int by_signed = OUTCOMES(a, b, smin, smax);
	unsigned int possible;

	if (ordered_by_offset(a, b))
		by_unsigned &= OUTCOMES(a, b, low, high);
	possible = is_signed ? by_signed : by_unsigned;
	if (!(by_signed & by_unsigned & PJ_EQ) || a->must & ~b->may || b->must & ~a->may)
		possible &= ~PJ_EQ;
	return possible;
}

/* Refines @k by "@k != @other". That helps only if @other is a constant at an end of a range. */
static bool exclude(struct pj_known *k, const struct pj_known *other)
{
	bool at_umin = k->umin == other->umin, at_umax = k->umax == other->umin;
	bool at_smin = k->smin == other->smin, at_smax = k->smax == other->smin;

	if (!pj_known_is_const(other) || pj_known_is_const(k))
		return true;
	if (!at_umin && !at_umax && !at_smin && !at_smax)
		return true;
	if (at_umin)
		k->umin++;
	if (at_umax)
		k->umax--;
	if (at_smin && !at_smax)
		k->smin++;
	if (at_smax && !at_smin)
		k->smax--;
	return pj_known_normalize(k);
}

/* Refines @k by "@k @side @other", where @side is PJ_LT or PJ_GT and may be signed. */
static bool bound_by(struct pj_known *k, unsigned int side, const struct pj_known *other,
		     bool strict)
{
	if (pj_known_is_const(k))
		return true;
	if (side == (PJ_LT | PJ_SIGNED))
		k->smax = min(k->smax, other->smax - strict);
	else if (side == (PJ_GT | PJ_SIGNED))
		k->smin = max(k->smin, other->smin + strict);
	else if (side == PJ_LT)
		k->umax = min(k->umax, other->umax - strict);
	else
		k->umin = max(k->umin, other->umin + strict);
	if (side == PJ_LT && ordered_by_offset(k, other))
		k->high = min(k->high, other->high - strict);
	else if (side == PJ_GT && ordered_by_offset(k, other))
		k->low = max(k->low, other->low + strict);
	return pj_known_normalize(k);
}

static bool make_equal(struct pj_known *k, const struct pj_known *other)
{
	return pj_known_is_const(k) || pj_known_intersect(k, other);
}

/*
 * Refines both values by "a cond b", but never writes to a constant. If the condition
 * cannot hold, fails and leaves them undefined.
 */
bool pj_known_constrain(unsigned int cond, struct pj_known *a, struct pj_known *b)
{
	bool strict = !(cond & PJ_EQ);

	if (!(cond & pj_known_outcomes(a, b, cond & PJ_SIGNED)))
		return false;
	if (pj_is_equality(cond) && !strict)
		return make_equal(a, b) && make_equal(b, a);
	if (pj_is_equality(cond))
		return exclude(a, b) && exclude(b, a);
	return bound_by(a, cond & ~PJ_EQ, b, strict) &&
	       bound_by(b, pj_swap_cond(cond) & ~PJ_EQ, a, strict);
}
