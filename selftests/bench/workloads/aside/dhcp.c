// SPDX-License-Identifier: GPL-2.0
/* DHCP snooping: collects a request's options on the stack and fingerprints the client. */
#include "workload.h"

struct request { u32 wanted, lease; u8 type, count, asked[16]; };

INLINE u32 be32(const u8 *p)
{
	return (u32)p[0] << 24 | p[1] << 16 | p[2] << 8 | p[3];
}

OUTLINE void note(struct request *request, u8 *p, u8 *end)
{
	u32 i;

	if (p + 6 > end)
		return;
	switch (p[0]) {
	case 50:
		request->wanted = be32(p + 2);
		break;
	case 51:
		request->lease = be32(p + 2);
		break;
	case 53:
		request->type = p[2];
		break;
	case 55:
		request->count = p[1];
		if (p + 18 <= end)
			for (i = 0; i < 16; i++)
				request->asked[i] = p[2 + i];
		break;
	}
}

INLINE u32 body(u8 *data, u8 *end)
{
	u8 *ip = data + 14, *udp = ip + 20, *p = udp + 248;
	struct request request = {};
	u32 print = 0, i;

	if (p > end || ld16(data + 12) != 0x0800 || ip[9] != 17 || ld16(udp + 2) != 67)
		return 0;
	if (udp[8] != 1 || ld32(p - 4) != 0x63825363)
		return 1;
	for (i = 0; i < 8 && p + 2 <= end && p[0] != 255; i++) {
		u32 size = p[1];

		note(&request, p, end);
		p += 2 + size;
	}
	if (request.type != 1 && request.type != 3)
		return 2;
	for (i = 0; i < 16 && i < request.count; i++)
		print = print * 131 + request.asked[i];
	return print ^ request.wanted ^ request.lease / 60;
}
