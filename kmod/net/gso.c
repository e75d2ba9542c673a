// SPDX-License-Identifier: GPL-2.0
/*
 * A GSO packet stands for several packets on the wire. It is split into them if each
 * is a datagram, which needs its own verdict, or if a program may write, since
 * writes must reach every segment and can update only a finished checksum.
 */
#include <linux/netdevice.h>
#include <net/udp.h>	/* brings __skb_gso_segment(), whose own header differs by version */

#include "gso.h"
#include "judge.h"
#include "link.h"

/* Each segment has its own budget, so this bounds the time that one packet can take. */
#define MAX_SEGMENTS	512

static bool any_writes(struct pj_handler *first)
{
	struct pj_handler *handler;

	pj_for_each_handler(handler, first)
		if (handler->prog->image.writes_buffer)
			return true;
	return false;
}

static unsigned int give_up(struct pj_handler *first, const char *cause)
{
	struct pj_handler *handler;

	pj_for_each_handler(handler, first)
		if (pj_count_unjudged(handler, cause) == NF_DROP)
			return NF_DROP;
	return NF_ACCEPT;
}

/* Returns the segments, each with skb->data where @skb has it, or an ERR_PTR(). */
static struct sk_buff *split(const struct pj_handler *first, struct sk_buff *skb, bool writes)
{
	/* For a program that writes, segments are made linear, with finished checksums. */
	netdev_features_t features = writes ? 0 : NETIF_F_SG | NETIF_F_HW_CSUM;
	bool egress = first->direction == PREDJIT_EGRESS;
	int link = egress ? 0 : pj_link_offset(skb, first->header, PREDJIT_INGRESS);
	struct sk_buff *source, *segments, *seg;

	/*
	 * Splitting takes a fraglist apart, and the packet may be needed whole again. But
	 * what a socket sends is no fraglist, and a clone would lose the socket's charge.
	 */
	source = egress && skb->sk ? skb : skb_clone(skb, GFP_ATOMIC);
	if (!source)
		return ERR_PTR(-ENOMEM);
	__skb_push(source, link);
	segments = __skb_gso_segment(source, features, egress) ?: ERR_PTR(-EINVAL);
	if (source != skb)
		consume_skb(source);
	if (IS_ERR(segments) || egress)
		return segments;

	for (seg = segments; seg; seg = seg->next) {
		__skb_pull(seg, link);
		skb_reset_network_header(seg);
		skb_reset_mac_len(seg);
	}
	return segments;
}

/* Frees the segments that a handler drops. Returns whether all have passed. */
static bool judge_segments(struct pj_handler *first, struct sk_buff **link)
{
	bool all_passed = true;
	struct sk_buff *seg;

	while ((seg = *link)) {
		if (pj_judge_list(first, seg) == NF_DROP) {
			*link = seg->next;
			skb_mark_not_on_list(seg);
			kfree_skb_reason(seg, SKB_DROP_REASON_NETFILTER_DROP);
			all_passed = false;
		} else {
			link = &seg->next;
		}
	}
	return all_passed;
}

unsigned int pj_judge_gso(struct pj_handler *first, struct sk_buff *skb, struct sk_buff **segments)
{
	unsigned int type = skb_shinfo(skb)->gso_type;
	bool writes = any_writes(first);
	struct sk_buff *seg, *next;

	/* A packet that the hardware has merged (LRO) has no type, and cannot be split. */
	if (!type || !(writes || type & (SKB_GSO_UDP_L4 | SKB_GSO_FRAGLIST)))
		return pj_judge_list(first, skb);
	if (skb->len / skb_shinfo(skb)->gso_size > MAX_SEGMENTS)
		return give_up(first, "its size is over " __stringify(MAX_SEGMENTS) " segments");
	*segments = split(first, skb, writes);
	if (IS_ERR(*segments))
		return give_up(first, PTR_ERR(*segments) == -ENOMEM ?
				      PJ_NO_MEMORY : "it cannot be split into segments");

	if (first->direction == PREDJIT_INGRESS && IS_ENABLED(CONFIG_NET_CLS_ACT) &&
	    judge_segments(first, segments) && !writes) {
		/* Nothing has changed, so the packet keeps what GRO has gained. */
		skb_list_walk_safe(*segments, seg, next)
			consume_skb(seg);
		return NF_ACCEPT;
	}
	consume_skb(skb);
	return NF_STOLEN;
}
