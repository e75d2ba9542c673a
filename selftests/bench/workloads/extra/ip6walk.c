// SPDX-License-Identifier: GPL-2.0
/* IPv6 guard: follows the extension headers to the transport and vets each one. */
#include "workload.h"

enum { HOP = 0, ROUTING = 43, FRAGMENT = 44, AUTH = 51, NONE = 59, OPTIONS = 60 };

INLINE u32 body(u8 *data, u8 *end)
{
	u8 *ip = data + 14, *p = ip + 40;
	u32 next, seen = 0;
	int i;

	if (p > end || ld16(data + 12) != 0x86dd || ip[0] >> 4 != 6)
		return 0;
	next = ip[6];
	for (i = 0; i < 8; i++) {
		u32 size;

		if (p + 8 > end)
			return 1;
		switch (next) {
		case HOP:
			if (i)
				return 2;
			size = (p[1] + 1) * 8;
			seen |= 1;
			break;
		case ROUTING:
			if (!p[2] && p[3])
				return 3;
			size = (p[1] + 1) * 8;
			seen |= 2;
			break;
		case OPTIONS:
			size = (p[1] + 1) * 8;
			seen |= 4;
			break;
		case FRAGMENT:
			if (ld16(p + 2) & 0xfff8)
				return 4;
			size = 8;
			seen |= 8;
			break;
		case AUTH:
			size = (p[1] + 2) * 4;
			seen |= 16;
			break;
		case NONE:
			return 5;
		default:
			return (u32)ld16(p + 2) << 16 | next << 8 | seen << 3;
		}
		next = p[0];
		p += size;
	}
	return 6;
}
