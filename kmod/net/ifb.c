// SPDX-License-Identifier: GPL-2.0
/*
 * To shape what a device receives, as SQM does, tc redirects it to an ifb. That
 * happens ahead of the device's netfilter hooks, and the ifb hands each packet
 * back marked to skip them, and the hooks of the device that it leaves by. No
 * hook sees it on the ifb either.
 *
 * The one step that a module can reach is the ifb's transmit function. So while a
 * namespace has handlers, its ifb devices use a copy of their operations in which
 * that function first runs the ingress handlers of the packet's own device.
 */
#include <linux/netfilter_bridge.h>
#include <linux/netfilter_netdev.h>

#include "compat.h"
#include "datapath.h"
#include "ifb.h"
#include "link.h"

/* Every ifb has the same operations, so one copy serves all. */
static const struct net_device_ops *ifb_ops;
static struct net_device_ops watching_ops;

/* The device whose hooks the packet has skipped, or NULL. */
static struct net_device *find_source(const struct sk_buff *skb, const struct net_device *ifb)
{
	struct net_device *source;

	if (!skb->redirected || !skb->from_ingress || skb->mac_len > skb_headlen(skb))
		return NULL;
	source = dev_get_by_index_rcu(dev_net(ifb), skb->skb_iif);
	if (!source)
		return NULL;
	/*
	 * Without tc it was nftables that sent the packet here, after the handlers. The
	 * ingress queue outlives its qdisc, as do the packets that wait in the shaper.
	 */
	if (!rcu_access_pointer(source->ingress_queue) && !PJ_HAS_TCX_INGRESS(source))
		return NULL;
	return source;
}

static void judge_and_queue(struct sk_buff *skb, struct net_device *source, struct net_device *ifb)
{
	struct sk_buff *passed = NULL, *segments, *next;
	unsigned int verdict;

	skb->dev = source;
	__skb_pull(skb, skb->mac_len);
	verdict = pj_judge_received(skb, &segments);
	if (verdict == NF_DROP)
		kfree_skb_reason(skb, SKB_DROP_REASON_NETFILTER_DROP);
	else
		passed = verdict == NF_STOLEN ? segments : skb;

	skb_list_walk_safe(passed, skb, next) {
		skb_mark_not_on_list(skb);
		__skb_push(skb, skb->mac_len);
		skb->dev = ifb;
		/* An ifb is never busy. */
		ifb_ops->ndo_start_xmit(skb, ifb);
	}
}

static netdev_tx_t watching_xmit(struct sk_buff *skb, struct net_device *ifb)
{
	netdev_tx_t result = NETDEV_TX_OK;
	struct net_device *source;

	rcu_read_lock();
	source = find_source(skb, ifb);
	if (source)
		judge_and_queue(skb, source, ifb);
	else
		result = ifb_ops->ndo_start_xmit(skb, ifb);
	rcu_read_unlock();
	return result;
}

/* A packet that is being forwarded has left tc, so an egress hook should see it. */
static unsigned int clear_skip_mark(void *priv, struct sk_buff *skb,
				    const struct nf_hook_state *state)
{
	nf_skip_egress(skb, false);
	return NF_ACCEPT;
}

static const struct nf_hook_ops forward_hooks[] = {
	{ .hook = clear_skip_mark, .pf = NFPROTO_IPV4, .hooknum = NF_INET_FORWARD },
	{ .hook = clear_skip_mark, .pf = NFPROTO_IPV6, .hooknum = NF_INET_FORWARD },
#ifdef CONFIG_NETFILTER_FAMILY_BRIDGE
	{ .hook = clear_skip_mark, .pf = NFPROTO_BRIDGE, .hooknum = NF_BR_FORWARD },
#endif
};

int pj_ifb_watch(struct net_device *dev)
{
	int error;

	if (!pj_link_is(dev, "ifb") || dev->netdev_ops == &watching_ops)
		return 0;
	error = nf_register_net_hooks(dev_net(dev), forward_hooks, ARRAY_SIZE(forward_hooks));
	if (error)
		return error;

	/* They differ the first time, and after the ifb module has been loaded again. */
	if (dev->netdev_ops != ifb_ops) {
		ifb_ops = dev->netdev_ops;
		watching_ops = *ifb_ops;
		watching_ops.ndo_start_xmit = watching_xmit;
	}
	/* Another CPU may be transmitting, and must find the copy complete. */
	smp_store_release(&dev->netdev_ops, &watching_ops);
	return 0;
}

void pj_ifb_unwatch(struct net_device *dev)
{
	if (dev->netdev_ops != &watching_ops)
		return;
	WRITE_ONCE(dev->netdev_ops, ifb_ops);
	nf_unregister_net_hooks(dev_net(dev), forward_hooks, ARRAY_SIZE(forward_hooks));
}
