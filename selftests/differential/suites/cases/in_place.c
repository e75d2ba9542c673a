// SPDX-License-Identifier: GPL-2.0
/* Once mask() is inlined, a path that never runs stores to the constants. */
#include "case.h"

static const u8 greeting[8] = "hello!!";

static noinline void mask(u8 *dst, const u8 *src, u32 count, u8 key)
{
	if (dst == src) {
		while (count--)
			*dst++ ^= key;
		return;
	}
	for (u32 i = 0; i < count; i++)
		dst[i] = src[i] ^ key;
}

u64 entry(u8 *data, u64 length)
{
	u8 local[8], *out;

	if (length < 16)
		return 0;
	out = data[1] & 1 ? local : data + 8;
	mask(data + 2, data + 2, 4, data[0]);
	mask(out, greeting, 8, data[0]);
	return out[1];
}
