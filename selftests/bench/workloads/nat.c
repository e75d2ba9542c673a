// SPDX-License-Identifier: GPL-2.0
/*
 * Source NAT: checks the IPv4 checksum, rewrites address and port, mends both checksums.
 * The rewrite is its own inverse, so repeated runs on one buffer take the same path.
 */
#include "workload.h"

INLINE u32 fold(u32 sum)
{
	sum = (sum & 0xffff) + (sum >> 16);
	return (sum + (sum >> 16)) & 0xffff;
}

INLINE u32 delta(u32 from, u32 to)
{
	return (~from >> 16) + (~from & 0xffff) + (to >> 16) + (to & 0xffff);
}

INLINE u32 body(u8 *data, u8 *end)
{
	u8 *ip = data + 14, *l4 = ip + 20, *check;
	u32 sum = 0, addr, port, d;
	int i;

	if (l4 + 20 > end || ld16(data + 12) != 0x0800 || ip[0] != 0x45)
		return 0;
	for (i = 0; i < 20; i += 2)
		sum += ld16(ip + i);
	if (fold(sum) != 0xffff)
		return 1;
	if (ip[9] != 6 && ip[9] != 17)
		return 2;
	check = ip[9] == 6 ? l4 + 16 : l4 + 6;
	addr = ld32(ip + 12);
	port = ld16(l4);
	d = delta(addr, addr ^ 0x0b007300);
	st32(ip + 12, addr ^ 0x0b007300);
	st16(ip + 10, ~fold((~ld16(ip + 10) & 0xffff) + d));
	st16(l4, port ^ 0x4000);
	d += (~port & 0xffff) + (port ^ 0x4000);
	sum = ~fold((~ld16(check) & 0xffff) + d) & 0xffff;
	st16(check, sum);
	return sum + 3;
}
