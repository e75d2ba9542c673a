// SPDX-License-Identifier: GPL-2.0
/* The distance between two pointers into the buffer indexes an array on the stack. */
#include "case.h"

struct level {
	u8 *at, *note;
};

u64 entry(u8 *data, u64 length)
{
	u8 a[8] = { 1, 2, 3, 4, 5, 6, 7, 8 }, b[8] = { 11, 12, 13, 14, 15, 16, 17, 18 };
	u8 *end = data + length;

	if (length < 4 || length > 7)
		return 0;

	struct level levels[2] = { { data + 1, a }, { data + 2, b } };
	struct level *level = &levels[data[0] & 1];

	return level->at < end ? level->note[end - level->at] : 0;
}
