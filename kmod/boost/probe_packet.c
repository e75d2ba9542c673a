// SPDX-License-Identifier: GPL-2.0
/*
 * Makes probe packets: linear, fragmented and short, at odd and even addresses, cloned in
 * each way, and in each state of checksum and hash.
 */
#include <linux/filter.h>
#include <linux/if_vlan.h>

#include "probe_packet.h"

#define HEADROOM	(sizeof(struct xdp_frame) + 32)
#define TAILROOM	16

enum sharing { OWNED, ONCE_CLONED, HEADER_OWNED, HEADER_SHARED, SHARED, SHARINGS };

/* Its halves are often all zeros or all ones, where checksums have their special cases. */
u32 pj_random_word(struct rnd_state *random)
{
	static const u32 corners[] = { 0, U32_MAX, U16_MAX, ~(u32)U16_MAX };
	u32 choice = pj_random_below(random, 2 * ARRAY_SIZE(corners));

	return choice < ARRAY_SIZE(corners) ? corners[choice] : prandom_u32_state(random);
}

void pj_random_bytes(struct rnd_state *random, u8 *bytes, u32 size)
{
	for (u32 at = 0; at < size; at += sizeof(u32)) {
		u32 word = pj_random_word(random);

		memcpy(bytes + at, &word, min_t(u32, sizeof(word), size - at));
	}
}

static bool one_in(struct rnd_state *random, u32 count)
{
	return !pj_random_below(random, count);
}

static bool add_fragment(struct sk_buff *skb, struct rnd_state *random)
{
	struct page *page = alloc_page(GFP_KERNEL);

	if (!page)
		return false;
	pj_random_bytes(random, page_address(page), PJ_PROBE_FRAGMENT);
	skb_add_rx_frag(skb, 0, page, 0, PJ_PROBE_FRAGMENT, PAGE_SIZE);
	return true;
}

static void set_offloads(struct sk_buff *skb, struct rnd_state *random)
{
	skb->ip_summed = pj_random_below(random, CHECKSUM_PARTIAL + 1);
	skb->csum = (__force __wsum)pj_random_word(random);
	if (skb->ip_summed == CHECKSUM_PARTIAL)
		skb->csum_start = skb_headroom(skb) - 2 + pj_random_below(random, 8);
	skb->hash = prandom_u32_state(random);
	skb->l4_hash = one_in(random, 2);
	skb->sw_hash = one_in(random, 2);
}

static void set_any_headers(struct sk_buff *skb, struct rnd_state *random)
{
	if (!one_in(random, 8))
		skb_set_mac_header(skb, one_in(random, 2) ? 0 : -ETH_HLEN);
	if (!one_in(random, 8))
		skb_set_network_header(skb, min_t(u32, ETH_HLEN, skb_headlen(skb)));
}

/* In tc a packet starts with its link header. */
static void set_link_header(struct sk_buff *skb, struct rnd_state *random)
{
	static const u16 protocols[] = { ETH_P_8021Q, ETH_P_8021AD, ETH_P_ARP, ETH_P_802_EX1 };

	skb_reset_mac_header(skb);
	skb_reset_network_header(skb);
	if (skb_headlen(skb) < VLAN_ETH_HLEN)
		return;
	skb_set_network_header(skb, ETH_HLEN);
	skb->mac_len = one_in(random, 2) ? ETH_HLEN : VLAN_ETH_HLEN;
	skb->protocol = htons(protocols[pj_random_below(random, ARRAY_SIZE(protocols))]);
	if (one_in(random, 2))
		__vlan_hwaccel_put_tag(skb, htons(ETH_P_8021Q), pj_random_word(random));
#ifdef CONFIG_NET_CLS_ACT
	skb->tc_at_ingress = one_in(random, 2);
#endif
}

/* TCP keeps the payload of what it sends, and lets a clone write the headers before that. */
static bool share(struct pj_probe_packet *packet, struct rnd_state *random)
{
	enum sharing sharing = one_in(random, 2) ? OWNED : pj_random_below(random, SHARINGS);
	u32 header = pj_random_below(random, skb_headlen(packet->skb) + 1);
	struct sk_buff *original = packet->skb;

	if (sharing == OWNED)
		return true;
	__skb_pull(original, header);
	if (sharing == HEADER_OWNED || sharing == HEADER_SHARED)
		__skb_header_release(original);
	packet->sibling = original;
	packet->skb = skb_clone(original, GFP_KERNEL);
	if (!packet->skb)
		return false;
	__skb_push(packet->skb, header);
	if (sharing == HEADER_SHARED) {
		packet->sibling = skb_clone(packet->skb, GFP_KERNEL);
		consume_skb(original);
		return packet->sibling;
	}
	if (sharing == ONCE_CLONED) {
		packet->sibling = NULL;
		consume_skb(original);
	}
	return true;
}

static struct xdp_buff *view_as_xdp(struct pj_probe_packet *packet, struct rnd_state *random)
{
	struct xdp_buff *xdp = &packet->xdp;
	struct sk_buff *skb = packet->skb;

	xdp_init_buff(xdp, skb_end_offset(skb) + SKB_DATA_ALIGN(sizeof(struct skb_shared_info)),
		      &packet->queue);
	xdp_prepare_buff(xdp, skb->head, skb_headroom(skb), skb_headlen(skb), !one_in(random, 4));
	if (!xdp_data_meta_unsupported(xdp) && one_in(random, 4))
		xdp->data_meta -= 2 * sizeof(u32);
	if (skb->data_len) {
		xdp_buff_set_frags_flag(xdp);
		skb_shinfo(skb)->xdp_frags_size = skb->data_len;
	}
	return xdp;
}

void *pj_make_probe_packet(struct pj_probe_packet *packet, struct rnd_state *random,
			   enum bpf_prog_type type)
{
	bool xdp = type == BPF_PROG_TYPE_XDP;
	u32 shortest = xdp ? ETH_HLEN : 0, linear = PJ_PROBE_LINEAR;
	struct sk_buff *skb = alloc_skb(HEADROOM + PJ_PROBE_LINEAR + TAILROOM, GFP_KERNEL);

	*packet = (struct pj_probe_packet){ .skb = skb };
	if (!skb)
		return NULL;
	memset(skb->head, 0, skb_end_offset(skb));
	pj_random_bytes(random, skb->head, HEADROOM + PJ_PROBE_LINEAR);
	skb_reserve(skb, HEADROOM - (one_in(random, 2) ? 2 : pj_random_below(random, 8)));
	if (one_in(random, 2))
		linear = shortest + pj_random_below(random, linear - shortest);
	skb_put(skb, linear);
	if (one_in(random, 4) && !add_fragment(skb, random))
		goto free;
	if (xdp)
		return view_as_xdp(packet, random);

	/* To compute a hash, the kernel needs a namespace. */
	skb->dev = init_net.loopback_dev;
	if (type == BPF_PROG_TYPE_SOCKET_FILTER)
		set_any_headers(skb, random);
	else
		set_link_header(skb, random);
	set_offloads(skb, random);
	if (!share(packet, random))
		goto free;
	bpf_compute_data_pointers(packet->skb);
	return packet->skb;
free:
	consume_skb(packet->skb);
	consume_skb(packet->sibling);
	return NULL;
}

static void record_xdp(struct xdp_buff *xdp, struct pj_packet_state *state)
{
	state->length = xdp_get_buff_len(xdp);
	state->headroom = xdp->data - xdp->data_hard_start;
	state->metadata = xdp->data - xdp->data_meta;
	state->visible = xdp->data_end - xdp->data;
	memcpy(state->bytes, xdp->data_hard_start,
	       min_t(u32, xdp->data_end - xdp->data_hard_start, sizeof(state->bytes)));
	if (xdp_buff_has_frags(xdp))
		memcpy(state->siblings_bytes,
		       skb_frag_address(xdp_get_shared_info_from_buff(xdp)->frags),
		       PJ_PROBE_FRAGMENT);
}

static void record_skb(const struct sk_buff *skb, struct pj_packet_state *state)
{
	const struct bpf_skb_data_end *pointers = (const void *)skb->cb;

	state->length = skb->len;
	state->linear = skb_headlen(skb);
	state->headroom = skb_headroom(skb);
	state->metadata = skb->data - (u8 *)pointers->data_meta;
	state->visible = (u8 *)pointers->data_end - skb->data;
	state->csum = (__force u32)skb->csum;
	state->hash = skb->hash;
	state->protocol = ntohs(skb->protocol);
	state->mac_len = skb->mac_len;
	state->vlan_proto = ntohs(skb->vlan_proto);
	state->vlan_tci = skb->vlan_tci;
	state->vlan_present = skb_vlan_tag_present(skb);
	state->ip_summed = skb->ip_summed;
	state->l4_hash = skb->l4_hash;
	state->sw_hash = skb->sw_hash;
	state->cloned = skb->cloned;
	skb_copy_bits(skb, 0, state->bytes, min_t(u32, skb->len, sizeof(state->bytes)));
}

void pj_finish_probe_packet(struct pj_probe_packet *packet, struct pj_packet_state *state)
{
	const struct sk_buff *sibling = packet->sibling;

	memset(state, 0, sizeof(*state));
	if (packet->xdp.rxq)
		record_xdp(&packet->xdp, state);
	else
		record_skb(packet->skb, state);
	if (sibling)
		memcpy(state->siblings_bytes, sibling->data, skb_headlen(sibling));
	consume_skb(packet->skb);
	consume_skb(packet->sibling);
}
