// SPDX-License-Identifier: GPL-2.0
/*
 * Adds or hides VLAN tags for as long as a handler runs. Tags follow the two MAC
 * addresses, so moving those 12 bytes is enough, however many tags there are.
 */
#include "link.h"
#include "vlan.h"

#define ADDRESSES	sizeof(struct pj_addresses)

/* A tag as it lies in a frame. */
struct tag {
	__be16 protocol, tci;
};

static struct pj_addresses *start_of(const struct sk_buff *skb)
{
	return (struct pj_addresses *)skb->data;
}

static void move_addresses(struct sk_buff *skb, int shift, struct pj_vlan_undo *undo)
{
	struct pj_addresses addresses = *start_of(skb);

	undo->shift = shift;
	undo->tagged = skb_vlan_tag_present(skb);
	undo->protocol = skb->protocol;
	undo->vlan_proto = skb->vlan_proto;
	undo->vlan_tci = skb->vlan_tci;
	undo->mac_header = skb->mac_header;
	undo->network_header = skb->network_header;

	pj_skb_push(skb, -shift);
	undo->covered = *start_of(skb);
	*start_of(skb) = addresses;
	skb_reset_mac_header(skb);
}

bool pj_vlan_show_as_captured(struct sk_buff *skb, struct pj_vlan_undo *undo)
{
	if (!skb_vlan_tag_present(skb) || skb->len < ETH_HLEN)
		return true;
	if (skb_shared(skb) || !pskb_may_pull(skb, ETH_HLEN) || skb_cow_head(skb, VLAN_HLEN))
		return false;

	move_addresses(skb, -VLAN_HLEN, undo);
	*(struct tag *)(skb->data + ADDRESSES) =
		(struct tag) { skb->vlan_proto, htons(skb_vlan_tag_get(skb)) };
	return true;
}

/*
 * The stack sets the first tag of a VLAN aside, and removes the priority tags
 * (VLAN 0) before and after it: see __netif_receive_skb_core(). Returns how many
 * bytes of the frame those take, and leaves the tag that counts in @aside.
 */
static int measure_hidden_tags(const struct sk_buff *skb, struct tag *aside)
{
	for (int size = 0;; size += VLAN_HLEN) {
		const struct tag *tag;
		struct tag buffer;

		if (ETH_HLEN + size + VLAN_HLEN > skb->len)
			return size;
		tag = skb_header_pointer(skb, ADDRESSES + size, sizeof(buffer), &buffer);
		if (!tag || !eth_type_vlan(tag->protocol))
			return size;
		if (!(aside->tci & htons(VLAN_VID_MASK)))
			*aside = *tag;
		else if (tag->tci & htons(VLAN_VID_MASK))
			return size;
	}
}

bool pj_vlan_show_as_delivered(struct sk_buff *skb, struct pj_vlan_undo *undo)
{
	struct tag aside = {};
	int size;

	if (skb_vlan_tag_present(skb))
		aside = (struct tag) { skb->vlan_proto, htons(skb_vlan_tag_get(skb)) };
	size = measure_hidden_tags(skb, &aside);
	if (!size)
		return true;
	if (skb_shared(skb) || skb_ensure_writable(skb, ETH_HLEN + size))
		return false;

	move_addresses(skb, size, undo);
	/* A classic filter can read these too. */
	__vlan_hwaccel_put_tag(skb, aside.protocol, ntohs(aside.tci));
	skb->protocol = eth_hdr(skb)->h_proto;
	if (skb_network_offset(skb) < ETH_HLEN)
		skb_set_network_header(skb, ETH_HLEN);
	return true;
}

/* What the handler has written to the addresses, or to a tag that was put back, is kept. */
void pj_vlan_undo(struct sk_buff *skb, const struct pj_vlan_undo *undo)
{
	const struct tag *tag = (const struct tag *)(skb->data + ADDRESSES);
	struct pj_addresses addresses = *start_of(skb);

	if (undo->shift < 0)
		__vlan_hwaccel_put_tag(skb, eth_type_vlan(tag->protocol) ? tag->protocol :
					    undo->vlan_proto, ntohs(tag->tci));
	else if (undo->tagged)
		__vlan_hwaccel_put_tag(skb, undo->vlan_proto, undo->vlan_tci);
	else
		__vlan_hwaccel_clear_tag(skb);
	skb->protocol = undo->protocol;
	skb->mac_header = undo->mac_header;
	skb->network_header = undo->network_header;

	*start_of(skb) = undo->covered;
	pj_skb_push(skb, undo->shift);
	*start_of(skb) = addresses;
}
