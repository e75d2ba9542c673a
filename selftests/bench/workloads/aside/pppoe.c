// SPDX-License-Identifier: GPL-2.0
/* Broadband gateway: checks a PPPoE session, lowers the TTL and clamps a SYN's segment size. */
#include "workload.h"

#define MAX_SEGMENT 1452

INLINE void mend(u8 *check, u32 from, u32 to)
{
	u32 sum = (~ld16(check) & 0xffff) + (~from & 0xffff) + to;

	sum = (sum & 0xffff) + (sum >> 16);
	st16(check, ~(sum + (sum >> 16)));
}

INLINE u32 body(u8 *data, u8 *end)
{
	u8 *ppp = data + 14, *ip, *tcp;
	u32 type, tags = 0, word;
	int i;

	if (ppp + 8 > end)
		return 0;
	type = ld16(data + 12);
	for (i = 0; i < 2 && (type == 0x8100 || type == 0x88a8); i++) {
		tags = tags << 12 | (ld16(ppp) & 0xfff);
		type = ld16(ppp + 2);
		ppp += 4;
	}
	ip = ppp + 8;
	if (ip + 20 > end || type != 0x8864 || ld16(ppp) != 0x1100 || ld16(ppp + 6) != 0x21)
		return 1;
	if (ld16(ppp + 2) != tags % 4093 + 1 || ld16(ppp + 4) != ld16(ip + 2) + 2)
		return 2;
	if (ip[8] <= 1)
		return 3;
	word = ld16(ip + 8);
	st16(ip + 8, word - 256);
	mend(ip + 10, word, word - 256);
	tcp = ip + (ip[0] & 15) * 4;
	if (ip[9] != 6 || tcp + 24 > end || !(tcp[13] & 2) || tcp[12] < 0x60 ||
	    ld16(tcp + 20) != 0x0204 || ld16(tcp + 22) <= MAX_SEGMENT)
		return 4 + ld16(ip + 10);
	mend(tcp + 16, ld16(tcp + 22), MAX_SEGMENT);
	st16(tcp + 22, MAX_SEGMENT);
	return (u32)ld16(tcp + 16) << 16 | ld16(ip + 10);
}
