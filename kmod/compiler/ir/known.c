// SPDX-License-Identifier: GPL-2.0
/* The lattice of facts, and what a comparison adds to them. */
#include "cond.h"

void pj_known_any(struct pj_known *f, unsigned int bits)
{
	f->may = pj_ones(bits);
	f->must = 0;
	f->umin = 0;
	f->umax = f->may;
	f->smax = f->may >> 1;
	f->smin = ~f->smax;
	f->bits = bits;
	f->base = PJ_NO_REGION;
}

void pj_known_const(struct pj_known *f, unsigned int bits, u64 value)
{
	f->may = value;
	f->must = value;
	f->umin = value;
	f->umax = value;
	f->smin = pj_signed(value, bits);
	f->smax = f->smin;
	f->bits = bits;
	f->base = PJ_NO_REGION;
}

void pj_known_range(struct pj_known *f, unsigned int bits, u64 low, u64 high)
{
	pj_known_any(f, bits);
	f->umin = low;
	f->umax = high;
	pj_known_normalize(f);
}

/* The address @base, which lies @remainder past a multiple of @alignment. */
void pj_known_pointer(struct pj_known *f, unsigned int bits, u32 base, unsigned int alignment,
		      unsigned int remainder)
{
	pj_known_any(f, bits);
	f->umin = PJ_LOW_GAP;
	f->umax -= pj_max_offset(base);
	f->may = (f->may & ~(u64)(alignment - 1)) | remainder;
	f->must = remainder;
	f->base = base == PJ_PACKET ? PJ_NO_REGION : base;
	f->base_bits = bits;
	f->low = 0;
	f->high = 0;
	pj_known_normalize(f);
}

/*
 * The no-wrap argument. A base lies at least PJ_LOW_GAP above zero and
 * pj_max_offset() below the top of the address space, so with an offset between
 * those the sum is the same in a machine word as in the integers. Two such
 * pointers are ordered as their offsets are.
 */
bool pj_offset_is_exact(const struct pj_known *f)
{
	if (!f->base || f->bits < f->base_bits || f->low < -PJ_LOW_GAP)
		return false;
	return f->bits > f->base_bits || f->high <= pj_max_offset(f->base);
}

static void signed_from_unsigned(struct pj_known *f)
{
	s64 low = pj_signed(f->umin, f->bits), high = pj_signed(f->umax, f->bits);

	if (low <= high) {
		f->smin = max(f->smin, low);
		f->smax = min(f->smax, high);
	} else if (f->smin > high) {
		f->smin = max(f->smin, low);
	} else if (f->smax < low) {
		f->smax = min(f->smax, high);
	}
}

/* Lets bits and ranges sharpen each other. Returns false if no value is left. */
bool pj_known_normalize(struct pj_known *f)
{
	u64 mask = pj_ones(f->bits), unknown, step;

	if (pj_offset_is_exact(f)) {
		f->umin = max_t(u64, f->umin, PJ_LOW_GAP + f->low);
		f->umax = min(f->umax, pj_ones(f->base_bits) - pj_max_offset(f->base) + f->high);
	}
	f->umin = max(f->umin, f->must);
	f->umax = min(f->umax, f->may);
	if (f->umin > f->umax || f->must & ~f->may)
		return false;

	/* Known low bits put the values a whole step apart. */
	unknown = f->may & ~f->must;
	step = (unknown & -unknown) - 1;
	f->umin += (f->must - f->umin) & step;
	f->umax -= (f->umax - f->must) & step;

	signed_from_unsigned(f);
	if ((f->smin < 0) == (f->smax < 0)) {
		f->umin = max(f->umin, f->smin & mask);
		f->umax = min(f->umax, f->smax & mask);
	}

	/* The leading bits that the two ends share are known. */
	unknown = pj_mask(fls64(f->umin ^ f->umax));
	f->must |= f->umin & ~unknown;
	f->may &= f->umin | unknown;
	return f->umin <= f->umax && f->smin <= f->smax && !(f->must & ~f->may) &&
	       (!f->base || f->low <= f->high);
}

/* Adds @other's knowledge of the same value. If they clash, fails and leaves nonsense. */
bool pj_known_intersect(struct pj_known *f, const struct pj_known *other)
{
	f->may &= other->may;
	f->must |= other->must;
	f->umin = max(f->umin, other->umin);
	f->umax = min(f->umax, other->umax);
	f->smin = max(f->smin, other->smin);
	f->smax = min(f->smax, other->smax);
	if (other->base && !f->base) {
		f->base = other->base;
		f->base_bits = other->base_bits;
		f->low = other->low;
		f->high = other->high;
	} else if (other->base && other->base == f->base) {
		f->low = max(f->low, other->low);
		f->high = min(f->high, other->high);
	}
	return pj_known_normalize(f);
}

/* The same, but a failure changes nothing. */
bool pj_known_try_intersect(struct pj_known *f, const struct pj_known *other)
{
	const struct pj_known before = *f;

	if (pj_known_intersect(f, other))
		return true;
	*f = before;
	return false;
}

/* Makes @f hold for @other's values too. */
void pj_known_join(struct pj_known *f, const struct pj_known *other)
{
	f->may |= other->may;
	f->must &= other->must;
	f->umin = min(f->umin, other->umin);
	f->umax = max(f->umax, other->umax);
	f->smin = min(f->smin, other->smin);
	f->smax = max(f->smax, other->smax);
	if (f->base && f->base == other->base) {
		f->low = min(f->low, other->low);
		f->high = max(f->high, other->high);
	} else {
		f->base = PJ_NO_REGION;
	}
}

bool pj_known_contains(const struct pj_known *f, const struct pj_known *other)
{
	if (f->base && (f->base != other->base || f->low > other->low || f->high < other->high))
		return false;
	return !(other->may & ~f->may) && !(f->must & ~other->must) &&
	       f->umin <= other->umin && f->umax >= other->umax &&
	       f->smin <= other->smin && f->smax >= other->smax;
}

/* A join that overshoots, to the few bounds that matter, so that loops settle fast. */
void pj_known_widen(struct pj_known *f, const struct pj_known *other)
{
	const struct pj_known before = *f;
	u64 mask = pj_ones(f->bits), moved;

	pj_known_join(f, other);
	moved = (f->may ^ before.may) | (f->must ^ before.must);
	if (moved) {
		/* Give up every bit from the lowest that moved. */
		moved = -(moved & -moved);
		f->may = (f->may | moved) & mask;
		f->must &= ~moved;
	}
	if (f->umin < before.umin)
		f->umin = 0;
	if (f->umax > before.umax)
		f->umax = pj_fits_u32(f) ? U32_MAX : mask;
	if (f->smin < before.smin)
		f->smin = ~(mask >> 1);
	if (f->smax > before.smax)
		f->smax = mask >> 1;
	if (f->base && f->low < before.low) {
		if (f->low < -PJ_LOW_GAP / 2)
			f->base = PJ_NO_REGION;
		f->low = f->low < 0 ? -PJ_LOW_GAP / 2 : 0;
	}
	if (f->base && f->high > before.high) {
		if (f->high > PJ_HIGH_GAP / 2)
			f->base = PJ_NO_REGION;
		f->high = PJ_HIGH_GAP / 2;
	}
	pj_known_normalize(f);
}

/* The largest power of two up to 8 that divides the value. */
unsigned int pj_known_alignment(const struct pj_known *f)
{
	return 1 << __ffs((u32)f->may | 8);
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

/* @f differs from @other. A range can show that only for a constant at one of its ends. */
static bool exclude(struct pj_known *f, const struct pj_known *other)
{
	bool at_umin = f->umin == other->umin, at_umax = f->umax == other->umin;
	bool at_smin = f->smin == other->smin, at_smax = f->smax == other->smin;

	if (!pj_known_is_const(other) || pj_known_is_const(f))
		return true;
	if (!at_umin && !at_umax && !at_smin && !at_smax)
		return true;
	if (at_umin)
		f->umin++;
	if (at_umax)
		f->umax--;
	if (at_smin && !at_smax)
		f->smin++;
	if (at_smax && !at_smin)
		f->smax--;
	return pj_known_normalize(f);
}

/* Keeps @f at least @gap on the @side, PJ_LT or PJ_GT, of some value of @other. */
static bool keep_beyond(struct pj_known *f, unsigned int side, const struct pj_known *other,
			bool gap)
{
	if (pj_known_is_const(f))
		return true;
	if (side == (PJ_LT | PJ_SIGNED))
		f->smax = min(f->smax, other->smax - gap);
	else if (side == (PJ_GT | PJ_SIGNED))
		f->smin = max(f->smin, other->smin + gap);
	else if (side == PJ_LT)
		f->umax = min(f->umax, other->umax - gap);
	else
		f->umin = max(f->umin, other->umin + gap);
	if (side == PJ_LT && ordered_by_offset(f, other))
		f->high = min(f->high, other->high - gap);
	else if (side == PJ_GT && ordered_by_offset(f, other))
		f->low = max(f->low, other->low + gap);
	return pj_known_normalize(f);
}

static bool become_equal(struct pj_known *f, const struct pj_known *other)
{
	return pj_known_is_const(f) || pj_known_intersect(f, other);
}

/*
 * Narrows both facts, given that "a cond b", but never writes to a constant's.
 * If that cannot be, fails and leaves nonsense.
 */
bool pj_known_constrain(unsigned int cond, struct pj_known *a, struct pj_known *b)
{
	bool strict = !(cond & PJ_EQ);

	if (!(cond & pj_known_outcomes(a, b, cond & PJ_SIGNED)))
		return false;
	if (pj_is_equality(cond) && !strict)
		return become_equal(a, b) && become_equal(b, a);
	if (pj_is_equality(cond))
		return exclude(a, b) && exclude(b, a);
	return keep_beyond(a, cond & ~PJ_EQ, b, strict) &&
	       keep_beyond(b, pj_swap_cond(cond) & ~PJ_EQ, a, strict);
}
