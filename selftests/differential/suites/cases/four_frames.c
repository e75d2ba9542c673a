// SPDX-License-Identifier: GPL-2.0
/* A pointer is reloaded from memory four calls deep, where little stack is used. */
#include "case.h"

struct reader {
	const u8 *at, *end;
};

static noinline int byte(struct reader *r)
{
	return r->at < r->end ? *r->at++ : -1;
}

static noinline u32 varint(struct reader *r)
{
	int next, shift = 0;
	u32 value = 0;

	do {
		next = byte(r);
		value |= (next & 127) << shift;
		shift += 7;
	} while (next > 127 && shift < 28);
	return value;
}

static noinline u32 field(struct reader *r)
{
	u32 tag = varint(r);

	return tag & 7 ? tag : tag + varint(r);
}

u64 entry(u8 *data, u64 length)
{
	if (length < 8)
		return 0;

	struct reader parts[2] = { { data + 1, data + 4 }, { data + 4, data + length } };

	return field(&parts[data[0] & 1]) + 1;
}
