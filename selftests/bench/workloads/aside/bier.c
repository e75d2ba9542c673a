// SPDX-License-Identifier: GPL-2.0
/* Multicast replication: pops MPLS labels, then serves each set bit of a BIER string. */
#include "workload.h"

INLINE u32 population(u32 bits)
{
	u32 count = 0;
	int i;

	for (i = 0; i < 32 && bits; i++) {
		bits &= bits - 1;
		count++;
	}
	return count;
}

INLINE u32 leading_zeros(u32 bits)
{
	u32 count = 0;

	while (count < 32 && !(bits & 0x80000000)) {
		bits <<= 1;
		count++;
	}
	return count;
}

INLINE u32 body(u8 *data, u8 *end)
{
	u8 *p = data + 14;
	u32 label = 0, near, far;
	int i;

	if (p > end || ld16(data + 12) != 0x8847)
		return 0;
	for (i = 0; i < 6 && !(label & 0x100); i++, p += 4) {
		if (p + 4 > end)
			return 0;
		label = ld32(p);
		if ((label & 255) < 2)
			return 1;
	}
	if (!(label & 0x100) || p + 16 > end || p[0] >> 4 != 5)
		return 2;
	near = ld32(p + 8);
	far = ld32(p + 12);
	return label >> 12 << 20 | leading_zeros(near) << 8 | (population(near) + population(far));
}
