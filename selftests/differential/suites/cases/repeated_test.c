// SPDX-License-Identifier: GPL-2.0
/* The second loop repeats a compare that the first one made. */
#include "case.h"

u64 entry(u8 *data, u64 length)
{
	u64 sum = 0, byte = 0;

	if (length < 33)
		return 0;
	for (u64 i = 0; i < 32; i++) {
		byte = data[i];
		if (byte > 10)
			sum++;
	}
	for (u64 i = 32; i < length; i++) {
		data[i] ^= sum;
		if (byte > 10)
			break;
	}
	return data[length - 1];
}
