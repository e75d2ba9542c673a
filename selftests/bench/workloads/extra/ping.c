// SPDX-License-Identifier: GPL-2.0
/* Echo responder: sums the whole ICMP message, then turns the packet into its reply. */
#include "workload.h"

INLINE u32 fold(u32 sum)
{
	sum = (sum & 0xffff) + (sum >> 16);
	return (sum + (sum >> 16)) & 0xffff;
}

INLINE void exchange16(u8 *a, u8 *b, int size)
{
	int i;

	for (i = 0; i < size; i += 2) {
		u16 held = *(u16 *)(a + i);

		*(u16 *)(a + i) = *(u16 *)(b + i);
		*(u16 *)(b + i) = held;
	}
}

INLINE u32 body(u8 *data, u8 *end)
{
	u8 *ip = data + 14, *icmp = ip + 20, *p = icmp;
	u32 sum = 0;
	int i;

	if (icmp + 8 > end || ld16(data + 12) != 0x0800 || ip[0] != 0x45 || ip[9] != 1)
		return 0;
	if (icmp[0] != 8 || icmp[1])
		return 1;
	for (i = 0; i < 256 && p + 2 <= end; i++, p += 2)
		sum += ld16(p);
	keep(p);
	if (p + 1 <= end)
		sum += *p << 8;
	if (fold(sum) != 0xffff)
		return 2;
	exchange16(data, data + 6, 6);
	exchange16(ip + 12, ip + 16, 4);
	icmp[0] = 0;
	st16(icmp + 2, fold(ld16(icmp + 2) + 0x0800));
	ip[8] = 64;
	st16(ip + 10, 0);
	for (sum = 0, i = 0; i < 20; i += 2)
		sum += ld16(ip + i);
	st16(ip + 10, ~fold(sum));
	return (u32)ld16(ip + 10) << 16 | ld16(icmp + 2);
}
