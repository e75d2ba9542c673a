// SPDX-License-Identifier: GPL-2.0
/* Receive-side scaling: the Toeplitz hash of addresses and ports, a bit at a time. */
#include "workload.h"

INLINE u32 absorb(u32 hash, u32 word, u64 key)
{
	int bit;

	for (bit = 0; bit < 32; bit++) {
		hash ^= (u32)(key >> 32) & -(word >> 31);
		word <<= 1;
		key <<= 1;
	}
	return hash;
}

INLINE u32 body(u8 *data, u8 *end)
{
	u8 *ip = data + 14;
	u32 hash;

	if (ip + 24 > end || ld16(data + 12) != 0x0800 || ip[0] != 0x45)
		return 0;
	hash = absorb(0, ld32(ip + 12), 0x9e3779b97f4a7c15ull);
	hash = absorb(hash, ld32(ip + 16), 0x7f4a7c15f39cc060ull);
	if ((ip[9] == 6 || ip[9] == 17) && !(ld16(ip + 6) & 0x3fff))
		hash = absorb(hash, ld32(ip + 20), 0xf39cc0605cedc834ull);
	return hash;
}
