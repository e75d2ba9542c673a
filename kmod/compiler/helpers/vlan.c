// SPDX-License-Identifier: GPL-2.0
/* Expands the helpers that push and pop a VLAN tag, for the tag that is kept beside the packet. */
#include "packet.h"

#define CUSTOMER_TAG	0x8100
#define SERVICE_TAG	0x88a8

static struct pj_node *ethertype(struct pj_compiler *c, u16 type)
{
	return pj_const(c, 32, c->target->big_endian ? type : swab16(type));
}

enum pj_outcome pj_expand_vlan_pop(struct pj_expansion *x)
{
	const struct pj_skb_offsets *offsets = &pj_packet_layout(x->c)->skb;
	struct pj_node *skb = pj_context(x), *protocol;
	struct pj_compiler *c = x->c;

	pj_check_offload(x);
	protocol = pj_load_field(c, skb, offsets->protocol, 2);
	pj_call_helper_if(x, pj_compare(c, PJ_EQ, protocol, ethertype(c, CUSTOMER_TAG)));
	pj_call_helper_if(x, pj_compare(c, PJ_EQ, protocol, ethertype(c, SERVICE_TAG)));
	if (offsets->vlan_present.mask)
		pj_store_bits(c, skb, offsets->vlan_present, false);
	else
		pj_store_field(c, skb, offsets->vlan_proto, 4, pj_const(c, 32, 0));
	return pj_succeed(x);
}

static void reset_mac_len(struct pj_expansion *x)
{
	const struct pj_skb_offsets *offsets = &pj_packet_layout(x->c)->skb;
	struct pj_node *skb = pj_context(x), *link, *network;
	struct pj_compiler *c = x->c;

	link = pj_load_field(c, skb, offsets->mac_header, 2);
	pj_call_helper_if(x, pj_compare_imm(c, PJ_EQ, link, PJ_NO_MAC_HEADER));
	network = pj_load_field(c, skb, offsets->network_header, 2);
	pj_store_field(c, skb, offsets->mac_len, 2, pj_build(c, PJ_SUB, network, link));
}

/* Any protocol but the service tag's stands for the customer tag's. */
enum pj_outcome pj_expand_vlan_push(struct pj_expansion *x)
{
	const struct pj_skb_offsets *offsets = &pj_packet_layout(x->c)->skb;
	struct pj_node *skb = pj_context(x), *present, *protocol;
	struct pj_compiler *c = x->c;

	pj_check_offload(x);
	present = offsets->vlan_present.mask ? pj_load_bits(c, skb, offsets->vlan_present) :
					       pj_load_field(c, skb, offsets->vlan_proto, 4);
	pj_call_helper_if_any(x, present, U32_MAX);
	if (pj_packet_layout(c)->push_resets_mac_len)
		reset_mac_len(x);

	protocol = pj_build_imm(c, PJ_AND, x->args[1], U16_MAX);
	protocol = pj_build_select(c, pj_compare(c, PJ_EQ, protocol, ethertype(c, SERVICE_TAG)),
				   protocol, ethertype(c, CUSTOMER_TAG));
	pj_store_field(c, skb, offsets->vlan_proto, 2, protocol);
	pj_store_field(c, skb, offsets->vlan_tci, 2, x->args[2]);
	if (offsets->vlan_present.mask)
		pj_store_bits(c, skb, offsets->vlan_present, true);
	return pj_succeed(x);
}
