// SPDX-License-Identifier: GPL-2.0
/* Locals of two frames are tested for overlap, as memcpy_s() does. */
#include "case.h"

static noinline int copy8(u64 *dst, const u64 *src)
{
	u64 a = (u64)dst, b = (u64)src;

	if (a < b + 8 && b < a + 8)
		return -1;
	*dst = *src;
	return 0;
}

static noinline u64 next(const u64 *key)
{
	u64 mine = 0;	/* Linux 6.1 would not verify it otherwise */

	return copy8(&mine, key) ? 0xbad : mine + 1;
}

u64 entry(u8 *data, u64 length)
{
	u64 key = length;

	return next(&key);
}
