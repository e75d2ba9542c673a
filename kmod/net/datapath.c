// SPDX-License-Identifier: GPL-2.0
/*
 * The netfilter hooks, which take each packet through a list of handlers. The fast
 * path calls a simple program directly on an ordinary packet. The slow path splits
 * a GSO packet if it must, and leaves the rest to pj_judge().
 */
#include <linux/if_vlan.h>
#include <linux/netdevice.h>
#include <linux/sizes.h>

#include "datapath.h"
#include "gso.h"
#include "judge.h"
#include "link.h"

/* Holds a jumbo frame, and is far below the largest buffer that a program takes. */
#define FAST_PATH_SIZE	SZ_16K

/* After NF_STOLEN, the list in @segments is to go on in the packet's place. */
static unsigned int judge_packet(const struct pj_hook *hook, struct sk_buff *skb,
				 struct sk_buff **segments)
{
	struct pj_handler *first = rcu_dereference(hook->first);

	/* The host's copy of its own multicast has no link header, and never was on the link. */
	if (skb->pkt_type == PACKET_LOOPBACK && first->direction == PREDJIT_INGRESS &&
	    first->header != PREDJIT_HEADER_NETWORK)
		return NF_ACCEPT;
	if (skb_is_gso(skb))
		return pj_judge_gso(first, skb, segments);
	return pj_judge_list(first, skb);
}

static const struct nf_hook_entries *ingress_hooks(const struct net_device *dev)
{
#ifdef CONFIG_NETFILTER_INGRESS
	return rcu_dereference(dev->nf_hooks_ingress);
#else
	return NULL;
#endif
}

static nf_hookfn ethernet_ingress, network_ingress, any_ingress;

/* The position of a device's handlers among its netfilter hooks, or -1. */
static int find_ingress_hook(const struct nf_hook_entries *entries)
{
	for (int i = 0; entries && i < entries->num_hook_entries; i++) {
		nf_hookfn *function = READ_ONCE(entries->hooks[i].hook);

		if (function == ethernet_ingress || function == network_ingress ||
		    function == any_ingress)
			return i;
	}
	return -1;
}

unsigned int pj_judge_received(struct sk_buff *skb, struct sk_buff **segments)
{
	const struct nf_hook_entries *entries = ingress_hooks(skb->dev);
	int position = find_ingress_hook(entries);

	if (position < 0)
		return NF_ACCEPT;
	return judge_packet(entries->hooks[position].priv, skb, segments);
}

static void receive_segment(struct sk_buff *seg, struct nf_hook_state *state)
{
#ifdef CONFIG_NET_CLS_ACT
	const struct nf_hook_entries *entries = ingress_hooks(seg->dev);

	/* The mark skips taps, tc and all netfilter hooks, so run those that follow ours. */
	if (entries && nf_hook_slow(seg, state, entries, find_ingress_hook(entries) + 1) != 1)
		return;
	seg->tc_skip_classify = 1;
#endif
	netif_receive_skb_core(seg);
}

static noinline unsigned int any_ingress(void *hook, struct sk_buff *skb,
					 const struct nf_hook_state *state)
{
	struct sk_buff *segments, *seg, *next;
	unsigned int verdict = judge_packet(hook, skb, &segments);

	if (verdict != NF_STOLEN)
		return verdict;
	skb_list_walk_safe(segments, seg, next) {
		struct nf_hook_state copy = *state;

		skb_mark_not_on_list(seg);
		receive_segment(seg, &copy);
	}
	return NF_STOLEN;
}

static noinline unsigned int any_egress(void *hook, struct sk_buff *skb,
					const struct nf_hook_state *state)
{
	struct sk_buff *segments, *seg, *next;
	unsigned int verdict;

	local_bh_disable();
	verdict = judge_packet(hook, skb, &segments);
	local_bh_enable();
	if (verdict != NF_STOLEN)
		return verdict;
	skb_list_walk_safe(segments, seg, next) {
		skb_mark_not_on_list(seg);
		dev_queue_xmit(seg);
	}
	return NF_STOLEN;
}

static __always_inline unsigned int call_raw(struct pj_handler *handler, struct sk_buff *skb,
					     unsigned int link)
{
	u8 *start = skb->data - link;
	predjit_raw_fn entry = handler->entries[(unsigned long)start % PJ_ALIGNMENTS];
	unsigned long size = skb->len;
	u32 fault = 0;
	bool match;

	if (unlikely(skb_is_nonlinear(skb) || size >= FAST_PATH_SIZE))
		return pj_judge(handler, skb);
	match = entry(start, size + link, &fault);
	return pj_count_result(handler, match, fault);
}

static __always_inline unsigned int call_classic(struct pj_handler *handler, struct sk_buff *skb,
						 unsigned int link)
{
	predjit_classic_fn entry = handler->entries[0];
	bool match;

	pj_skb_push(skb, link);
	match = entry(skb);
	pj_skb_push(skb, -link);
	return pj_count_result(handler, match, 0);
}

static noinline unsigned int call_each(const struct pj_hook *hook, struct sk_buff *skb,
				       unsigned int link)
{
	struct pj_handler *handler;
	unsigned int verdict;

	pj_for_each_handler(handler, rcu_dereference(hook->first)) {
		if (handler->fast_path == PJ_FAST_RAW)
			verdict = call_raw(handler, skb, link);
		else if (handler->fast_path == PJ_FAST_CLASSIC)
			verdict = call_classic(handler, skb, link);
		else
			verdict = pj_judge(handler, skb);
		if (verdict == NF_DROP)
			return NF_DROP;
	}
	return NF_ACCEPT;
}

/* For a packet that is not GSO, has no tags to hide, and starts @link bytes before skb->data. */
static __always_inline unsigned int fast_path(const struct pj_hook *hook, struct sk_buff *skb,
					      unsigned int link)
{
	struct pj_handler *handler = rcu_dereference(hook->only_raw);

	if (handler)
		return call_raw(handler, skb, link);
	handler = rcu_dereference(hook->only_classic);
	if (handler)
		return call_classic(handler, skb, link);
	return call_each(hook, skb, link);
}

static unsigned int ethernet_ingress(void *hook, struct sk_buff *skb,
				     const struct nf_hook_state *state)
{
	/* The stack has stripped the first tag, so more can follow only if there was one. */
	if (unlikely(skb_is_gso(skb) || skb->mac_len != ETH_HLEN ||
		     (skb_vlan_tag_present(skb) && eth_type_vlan(skb->protocol))))
		return any_ingress(hook, skb, state);
	return fast_path(hook, skb, ETH_HLEN);
}

static unsigned int network_ingress(void *hook, struct sk_buff *skb,
				    const struct nf_hook_state *state)
{
	if (unlikely(skb_is_gso(skb)))
		return any_ingress(hook, skb, state);
	return fast_path(hook, skb, 0);
}

/*
 * A packet socket can send a frame whose type is not skb->protocol, and if it
 * bypasses the qdisc it leaves bottom halves on.
 */
static unsigned int ethernet_egress(void *hook, struct sk_buff *skb,
				    const struct nf_hook_state *state)
{
	if (unlikely(skb_is_gso(skb) || !in_softirq() || skb_headlen(skb) < ETH_HLEN ||
		     eth_type_vlan(skb_eth_hdr(skb)->h_proto)))
		return any_egress(hook, skb, state);
	return fast_path(hook, skb, 0);
}

static unsigned int other_egress(void *hook, struct sk_buff *skb, const struct nf_hook_state *state)
{
	if (unlikely(skb_is_gso(skb) || !in_softirq() || dev_has_header(skb->dev)))
		return any_egress(hook, skb, state);
	return fast_path(hook, skb, 0);
}

nf_hookfn *pj_hook_function(enum predjit_direction direction, enum predjit_header header)
{
	if (direction == PREDJIT_EGRESS)
		return header == PREDJIT_HEADER_ETHERNET ? ethernet_egress : other_egress;
	if (header == PREDJIT_HEADER_ETHERNET)
		return ethernet_ingress;
	return header == PREDJIT_HEADER_NETWORK ? network_ingress : any_ingress;
}
