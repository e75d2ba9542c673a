/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PJ_LINK_H
#define PJ_LINK_H

#include <linux/netdevice.h>
#include <linux/predjit.h>

/* Whether the device is of this kind, as "ip link add ... type" names it. */
bool pj_link_is(const struct net_device *dev, const char *kind);
enum predjit_header pj_link_header(const struct net_device *dev);
/* NULL, or why a handler would miss the device's traffic. It needs the RTNL lock. */
const char *pj_link_obstacle(struct net_device *dev, enum predjit_direction direction);

/* Like __skb_push(), but a negative size pulls. */
static inline void pj_skb_push(struct sk_buff *skb, int size)
{
	skb->data -= size;
	skb->len += size;
}

/* How far before skb->data a handler's buffer starts. */
static inline int pj_link_offset(const struct sk_buff *skb, enum predjit_header header,
				 enum predjit_direction direction)
{
	if (!dev_has_header(skb->dev))
		return 0;
	if (direction == PREDJIT_INGRESS)
		return header == PREDJIT_HEADER_NETWORK ? 0 : skb->mac_len;
	/* A GRE device without a remote gets packets with a template of the outer header. */
	if (header == PREDJIT_HEADER_NETWORK)
		return -clamp_t(int, skb_network_offset(skb), 0, skb_headlen(skb));
	return 0;
}

#endif
