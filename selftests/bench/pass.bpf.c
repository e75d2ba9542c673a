// SPDX-License-Identifier: GPL-2.0
/* Stands at the tc hook while the rest of a forwarded packet's way is counted. */
#include <linux/pkt_cls.h>

#include "maps.h"

SEC("tc")
int entry(struct __sk_buff *skb)
{
	return TC_ACT_OK;
}
