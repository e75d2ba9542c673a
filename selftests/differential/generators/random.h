/* SPDX-License-Identifier: GPL-2.0 */
/* Seeded random choices, biased to the numbers that compilers get wrong. */
#ifndef DIFFERENTIAL_RANDOM_H
#define DIFFERENTIAL_RANDOM_H

#include "env.h"

struct rng {
	u64 state;		/* any seed will do */
};

/* SplitMix64. */
static inline u64 random_bits(struct rng *rng)
{
	u64 z = rng->state += 0x9e3779b97f4a7c15ULL;

	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9ULL;
	z = (z ^ z >> 27) * 0x94d049bb133111ebULL;
	return z ^ z >> 31;
}

static inline u32 below(struct rng *rng, u32 limit)
{
	return (random_bits(rng) >> 32) * limit >> 32;
}

/* Both ends are included. */
static inline s32 between(struct rng *rng, s32 low, s32 high)
{
	return low + (s32)below(rng, high - low + 1);
}

static inline bool one_in(struct rng *rng, u32 odds)
{
	return !below(rng, odds);
}

#define pick(rng, ...) ({							\
	const s64 __choices[] = { __VA_ARGS__ };				\
	__choices[below(rng, ARRAY_SIZE(__choices))];				\
})

u64 edge_number(struct rng *rng);

/* A set bit of @mask, by number. */
u32 random_member(struct rng *rng, u32 mask);

#endif
