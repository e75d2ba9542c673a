/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PJ_VLAN_H
#define PJ_VLAN_H

#include <linux/if_vlan.h>

/* A frame's two MAC addresses. As a structure they are copied without a call. */
struct pj_addresses {
	u16 words[ETH_ALEN];
};

/* What it takes to undo a change to a frame's tags. */
struct pj_vlan_undo {
	int shift;			/* how far the frame's start has moved; 0 if not at all */
	struct pj_addresses covered;	/* what lay where the addresses now are */
	bool tagged;
	__be16 protocol, vlan_proto;
	u16 vlan_tci, mac_header, network_header;
};

/*
 * Each takes an Ethernet frame that starts at skb->data. The first two give it the
 * tags that a capture shows, or those that the stack will leave in it. They return
 * false, with no change, if its header cannot be made private.
 */
bool pj_vlan_show_as_captured(struct sk_buff *skb, struct pj_vlan_undo *undo);
bool pj_vlan_show_as_delivered(struct sk_buff *skb, struct pj_vlan_undo *undo);
void pj_vlan_undo(struct sk_buff *skb, const struct pj_vlan_undo *undo);

#endif
