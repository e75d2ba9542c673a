// SPDX-License-Identifier: GPL-2.0
/* Matches two kinds of flood: oversized pings, and replies from UDP amplifiers. */
#include "workload.h"

INLINE u32 body(u8 *data, u8 *end)
{
	u8 *ip = data + 14, *l4;
	u32 port;

	if (ip + 20 > end || ld16(data + 12) != 0x0800 || ld16(ip + 6) & 0x1fff)
		return 0;
	l4 = ip + (ip[0] & 15) * 4;
	if (l4 + 8 > end)
		return 0;
	if (ip[9] == 1)
		return l4[0] == 8 && ld16(ip + 2) > 512;
	port = ld16(l4);
	return ip[9] == 17 && (port == 19 || port == 1900 || port == 11211);
}
