// SPDX-License-Identifier: GPL-2.0
/* TLS policy: walks a ClientHello's extensions and hashes the server's name. */
#include "workload.h"

/* Fields of variable length leave nothing aligned. */
INLINE u32 be16(const u8 *p)
{
	return p[0] << 8 | p[1];
}

INLINE u32 length(const u8 *p)
{
	u32 value = be16(p);

	keep(value);
	return value & 511;
}

OUTLINE u32 hash_name(u8 *p, u8 *end, u32 size)
{
	u32 hash = 5381, i;

	for (i = 0; i < 48 && i < size && p + 1 <= end; i++, p++)
		hash = hash * 33 + *p;
	return hash;
}

INLINE u32 body(u8 *data, u8 *end)
{
	u8 *ip = data + 14, *tcp = ip + 20, *p;
	int i;

	if (tcp + 20 > end || ld16(data + 12) != 0x0800 || ip[0] != 0x45 || ip[9] != 6)
		return 0;
	p = tcp + (tcp[12] >> 4) * 4;
	if (p + 44 > end || p[0] != 22 || p[1] != 3 || p[5] != 1)
		return 1;
	p += 44 + (p[43] & 63);
	if (p + 2 > end)
		return 2;
	p += 2 + length(p);
	if (p + 1 > end)
		return 2;
	p += 3 + p[0];
	for (i = 0; i < 16; i++) {
		if (p + 9 > end)
			return 2;
		if (!be16(p))
			return hash_name(p + 9, end, be16(p + 7));
		p += 4 + length(p + 2);
	}
	return 3;
}
