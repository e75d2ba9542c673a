// SPDX-License-Identifier: GPL-2.0
/* Tunnel end point: unwraps IPIP, GRE, VXLAN, Geneve or GTP-U and keys on the inner flow. */
#include "workload.h"

INLINE u8 *after_ethernet(u8 *p, u8 *end)
{
	return p + 14 <= end && ld16(p + 12) == 0x0800 ? p + 14 : 0;
}

INLINE u32 body(u8 *data, u8 *end)
{
	u8 *ip = data + 14, *p, *inner;
	u32 id = 0, flags;

	if (ip + 20 > end || ld16(data + 12) != 0x0800 || ld16(ip + 6) & 0x3fff)
		return 0;
	p = ip + (ip[0] & 15) * 4;
	if (p + 20 > end)
		return 0;
	if (ip[9] == 4) {
		inner = p;
	} else if (ip[9] == 47) {
		flags = ld16(p);
		if (flags & 0x4007 || ld16(p + 2) != 0x0800)
			return 1;
		inner = p + (flags & 0x8000 ? 8 : 4);
		if (flags & 0x2000) {
			if (inner + 4 > end)
				return 0;
			id = ld32(inner);
			inner += 4;
		}
		if (flags & 0x1000)
			inner += 4;
	} else if (ip[9] != 17) {
		return 2;
	} else if (ld16(p + 2) == 4789 && p[8] & 8) {
		id = ld32(p + 12) >> 8;
		inner = after_ethernet(p + 16, end);
	} else if (ld16(p + 2) == 6081 && ld16(p + 10) == 0x6558) {
		id = ld32(p + 12) >> 8;
		inner = after_ethernet(p + 16 + (p[8] & 63) * 4, end);
	} else if (ld16(p + 2) == 2152 && p[8] >> 5 == 1 && p[9] == 255) {
		id = ld32(p + 12);
		inner = p + (p[8] & 7 ? 20 : 16);
	} else {
		return 2;
	}
	if (!inner || inner + 24 > end || inner[0] != 0x45)
		return 3;
	/* An inner Ethernet header leaves only 2-byte alignment. */
	id = id * 31 + ((u32)ld16(inner + 12) << 16 | ld16(inner + 14));
	id = id * 31 + ((u32)ld16(inner + 16) << 16 | ld16(inner + 18));
	return (id * 31 + ld16(inner + 22)) << 8 | inner[9];
}
