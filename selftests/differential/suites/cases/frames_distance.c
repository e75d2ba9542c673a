// SPDX-License-Identifier: GPL-2.0
/* Locals of two frames are tested by their distance, as memmove() does. */
#include "case.h"

struct pair {
	u64 first, second;
};

static noinline u64 copy(struct pair *dst, const struct pair *src)
{
	if ((u64)dst - (u64)src < sizeof(*dst) || (u64)src - (u64)dst < sizeof(*dst))
		return 0xbad;
	*dst = *src;
	return 0;
}

static noinline u64 sum(const struct pair *given)
{
	struct pair mine = { 100, 200 };

	return copy(&mine, given) + mine.first + mine.second;
}

u64 entry(u8 *data, u64 length)
{
	struct pair pair = { length, 2 * length };

	return sum(&pair);
}
