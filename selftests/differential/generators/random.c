// SPDX-License-Identifier: GPL-2.0
#include "random.h"

static u64 run_of_ones(struct rng *rng, u32 bits)
{
	u32 length = between(rng, 1, bits);

	return U64_MAX >> (64 - length) << below(rng, bits - length + 1);
}

static u64 edge_magnitude(struct rng *rng)
{
	switch (below(rng, 12)) {
	case 0 ... 2:
		return below(rng, 4);
	case 3:
		return below(rng, 70);
	case 4 ... 5:
		/* Where an immediate field or a type ends. */
		return BIT_ULL(pick(rng, 7, 8, 12, 15, 16, 31, 31, 32, 32, 63)) +
		       between(rng, -2, 1);
	case 6:
		return BIT_ULL(below(rng, 64)) + between(rng, -1, 1);
	case 7:
		return run_of_ones(rng, pick(rng, 16, 32, 32, 64));
	case 8:
		/* One or two of ARM's rotated bytes. */
		return ror32(below(rng, 256), below(rng, 32)) |
		       ror32(pick(rng, 0, below(rng, 256)), below(rng, 32));
	case 9:
		return (u64)below(rng, 1 << 16) << 16 * below(rng, 4);
	case 10:
		return edge_number(rng) << 32 | (u32)edge_number(rng);
	default:
		return random_bits(rng) >> pick(rng, 0, 0, 32, below(rng, 64));
	}
}

u64 edge_number(struct rng *rng)
{
	u64 magnitude = edge_magnitude(rng);

	return one_in(rng, 4) ? -magnitude - below(rng, 2) : magnitude;
}

u32 random_member(struct rng *rng, u32 mask)
{
	for (u32 skipped = below(rng, hweight32(mask)); skipped; skipped--)
		mask &= mask - 1;
	return __ffs(mask);
}
