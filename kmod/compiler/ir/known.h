/* SPDX-License-Identifier: GPL-2.0 */
/* Abstract values: a number's known bits and ranges, and a pointer's base and offset. */
#ifndef PJ_KNOWN_H
#define PJ_KNOWN_H

#include "compiler.h"

/*
 * The memory that a pointer can come from. As a value's base, a frame is
 * PJ_FRAME_REGION plus its index; in a set of regions, plus its depth.
 */
enum pj_region {
	PJ_NO_REGION,
	PJ_BUFFER,
	PJ_CONSTANTS_REGION,
	PJ_GLOBALS_REGION,
	PJ_PACKET,			/* classic and boost; never a base */
	PJ_CALLERS_FRAMES,		/* as one region, for a function that is not inlined */
	PJ_FRAME_REGION,
	PJ_REGION_COUNT = PJ_FRAME_REGION + PJ_MAX_CALL_DEPTH
};

/* Numbers within this bound can be scaled and summed in an s64. */
#define PJ_SMALL	(1LL << 40)

struct pj_known {
	u64 may, must;			/* the bits that may be 1, and those that must be */
	u64 umin, umax;
	s64 smin, smax;
	s64 low, high;			/* with a base: value = base + [low, high], wrapping */
	u32 base;			/* enum pj_region */
	u8 bits;
	u8 base_bits;			/* the width of an address */
};

static inline u64 pj_mask(unsigned int bits)
{
	return bits < 64 ? BIT_ULL(bits) - 1 : U64_MAX;
}

/* pj_mask() for a width of 32 or 64, without the cost of a 64-bit shift. */
static inline u64 pj_ones(unsigned int width)
{
	return width == 32 ? U32_MAX : U64_MAX;
}

static inline s64 pj_signed(u64 value, unsigned int bits)
{
	return bits == 32 ? (s32)value : (s64)value;
}

/* Is @value no further than @limit from zero? */
static inline bool pj_is_within(s64 value, s64 limit)
{
	return value >= -limit && value <= limit;
}

static inline bool pj_known_is_const(const struct pj_known *k)
{
	return k->umin == k->umax;
}

static inline bool pj_fits_u32(const struct pj_known *k)
{
	return k->umax <= U32_MAX;
}

static inline bool pj_fits_s32(const struct pj_known *k)
{
	return k->smin >= S32_MIN && k->smax <= S32_MAX;
}

static inline bool pj_is_small(const struct pj_known *k)
{
	return k->smin >= -PJ_SMALL && k->smax <= PJ_SMALL;
}

/* Is the value so close to its base that it can point into no other region? */
static inline bool pj_is_near_base(const struct pj_known *k)
{
	return k->base && k->low >= -PJ_HIGH_GAP && k->high <= PJ_HIGH_GAP;
}

/* Is the value too close to zero to be an address, or the negative of one? */
static inline bool pj_is_near_zero(const struct pj_known *k)
{
	return k->smin >= -PJ_HIGH_GAP && k->smax <= PJ_HIGH_GAP;
}

/* Can @distance be added to the value without signed, or unsigned, overflow? */
static inline bool pj_can_add(const struct pj_known *k, s32 distance, bool is_signed)
{
	s64 top = pj_ones(k->bits) >> 1;

	if (is_signed)
		return distance > 0 ? k->smax <= top - distance : k->smin >= ~top - distance;
	return distance > 0 ? k->umax <= pj_ones(k->bits) - distance : k->umin >= -(u64)distance;
}

/*
 * The largest offset from a region's base that is sure not to wrap. A stack or a
 * program's data is only known not to lie in the last page.
 */
static inline s64 pj_max_offset(u32 base)
{
	return base == PJ_BUFFER || base == PJ_PACKET ? PJ_HIGH_GAP - 1 : 1023;
}

void pj_known_any(struct pj_known *k, unsigned int bits);
void pj_known_const(struct pj_known *k, unsigned int bits, u64 value);
void pj_known_range(struct pj_known *k, unsigned int bits, u64 low, u64 high);
void pj_known_pointer(struct pj_known *k, unsigned int bits, u32 base, unsigned int alignment,
		      unsigned int remainder);
bool pj_known_normalize(struct pj_known *k);
bool pj_known_intersect(struct pj_known *k, const struct pj_known *other);
bool pj_known_try_intersect(struct pj_known *k, const struct pj_known *other);
void pj_known_join(struct pj_known *k, const struct pj_known *other);
bool pj_known_contains(const struct pj_known *k, const struct pj_known *other);
void pj_known_widen(struct pj_known *k, const struct pj_known *other);
bool pj_offset_is_exact(const struct pj_known *k);
unsigned int pj_known_alignment(const struct pj_known *k);
unsigned int pj_known_outcomes(const struct pj_known *a, const struct pj_known *b, bool is_signed);
bool pj_known_constrain(unsigned int cond, struct pj_known *a, struct pj_known *b);

/* transfer.c: the result of an operation. @b is NULL for a unary one. */
void pj_known_apply(struct pj_known *k, unsigned int op, unsigned int bits,
		    const struct pj_known *a, const struct pj_known *b);
u64 pj_evaluate(unsigned int op, unsigned int bits, u64 a, u64 b);

#endif
