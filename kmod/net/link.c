// SPDX-License-Identifier: GPL-2.0
/* What a handler would see on each kind of network device. */
#include <linux/if_arp.h>
#include <net/dsa.h>
#include <net/rtnetlink.h>

#include "link.h"

bool pj_link_is(const struct net_device *dev, const char *kind)
{
	return dev->rtnl_link_ops && !strcmp(dev->rtnl_link_ops->kind, kind);
}

enum predjit_header pj_link_header(const struct net_device *dev)
{
	if (netdev_uses_dsa(dev))
		return PREDJIT_HEADER_SWITCH;
	if (dev->type == ARPHRD_ETHER || dev->type == ARPHRD_LOOPBACK)
		return PREDJIT_HEADER_ETHERNET;
	if (!dev_is_mac_header_xmit(dev) || dev->type == ARPHRD_6LOWPAN)
		return PREDJIT_HEADER_NETWORK;
	return PREDJIT_HEADER_OTHER;
}

/* In this mode the parent hands packets over only once they are within IP. */
static bool is_l3s_ipvlan(struct net_device *dev)
{
	struct net_device *parent;
	struct list_head *iter;

	if (pj_link_is(dev, "ipvlan") || pj_link_is(dev, "ipvtap"))
		netdev_for_each_lower_dev(dev, parent, iter)
			if (parent->priv_flags & IFF_L3MDEV_RX_HANDLER)
				return true;
	return false;
}

const char *pj_link_obstacle(struct net_device *dev, enum predjit_direction direction)
{
	if (direction == PREDJIT_INGRESS && !IS_ENABLED(CONFIG_NETFILTER_INGRESS))
		return "the kernel needs CONFIG_NETFILTER_INGRESS";
	if (direction == PREDJIT_EGRESS && !IS_ENABLED(CONFIG_NETFILTER_EGRESS))
		return "the kernel needs CONFIG_NETFILTER_EGRESS";
	if (pj_link_is(dev, "ifb"))
		return "what tc redirects to an ifb skips its hooks; attach to the device that the traffic comes from, whose handlers judge it too";
	if (netif_is_l3_master(dev))
		return "a VRF's traffic skips its hooks; attach to the devices that belong to it";
	if (direction == PREDJIT_INGRESS && is_l3s_ipvlan(dev))
		return "what an ipvlan device in l3s mode receives skips its hooks; attach to its parent";
	return NULL;
}
