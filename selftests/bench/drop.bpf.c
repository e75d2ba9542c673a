// SPDX-License-Identifier: GPL-2.0
/* The drop path's rules, built with -DAS_RAW or -DAS_TC. RULES is RULE()s joined by ||. */
#include "workload.h"

#define RULE(address, number) (source == (address) && port == (number))

INLINE u32 body(u8 *data, u8 *end)
{
	u8 *ip = data + 14, *udp;
	u32 source, port;

	if (ip + 20 > end || ld16(data + 12) != 0x0800 || ip[9] != 17 || ld16(ip + 6) & 0x1fff)
		return 0;
	udp = ip + (ip[0] & 15) * 4;
	if (udp + 4 > end)
		return 0;
	source = ld32(ip + 12);
	port = ld16(udp + 2);
	return RULES;
}

#ifdef AS_TC
enum { TC_ACT_OK = 0, TC_ACT_SHOT = 2 };

/* struct __sk_buff, as far as it is needed */
struct skb_head { u32 others[19], data, data_end; };

__attribute__((__section__("tc"))) int entry(struct skb_head *skb)
{
	return body((u8 *)(long)skb->data, (u8 *)(long)skb->data_end) ? TC_ACT_SHOT : TC_ACT_OK;
}
#endif
