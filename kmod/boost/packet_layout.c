// SPDX-License-Identifier: GPL-2.0
/* Where this kernel keeps what the expansions of packet helpers read and write. */
#include <linux/skbuff.h>
#include <net/xdp.h>

#include "compat.h"
#include "packets.h"

static_assert(PJ_SUM_NONE == CHECKSUM_NONE && PJ_SUM_UNNECESSARY == CHECKSUM_UNNECESSARY);
static_assert(PJ_SUM_COMPLETE == CHECKSUM_COMPLETE && PJ_SUM_PARTIAL == CHECKSUM_PARTIAL);
static_assert(sizeof(sk_buff_data_t) == sizeof(u32));

static struct pj_bit_field find_set_bits(const u8 *object, size_t size)
{
	const u8 *byte = memchr_inv(object, 0, size);

	return (struct pj_bit_field){ byte - object, *byte };
}

/* C has no offsetof() for a bit-field, so set it in an object that is otherwise zero. */
#define BIT_FIELD(type, member, all_ones) ({		\
	static const type __object = { .member = all_ones };	\
							\
	find_set_bits((const u8 *)&__object, sizeof(type));	\
})

#define IN_SKB(member)	.member = offsetof(struct sk_buff, member)
#define IN_XDP(member)	.member = offsetof(struct xdp_buff, member)

/* The proofs find the rest. */
void pj_describe_packets(struct pj_packet_layout *layout)
{
	layout->skb = (struct pj_skb_offsets){
		IN_SKB(head), IN_SKB(end), IN_SKB(len), IN_SKB(data_len), IN_SKB(hdr_len),
		IN_SKB(mac_header), IN_SKB(network_header),
		IN_SKB(csum), IN_SKB(csum_start), IN_SKB(hash),
		IN_SKB(protocol), IN_SKB(mac_len), IN_SKB(vlan_proto), IN_SKB(vlan_tci),
		.dataref = offsetof(struct skb_shared_info, dataref),
		.dataref_shift = SKB_DATAREF_SHIFT,
		.cloned = BIT_FIELD(struct sk_buff, cloned, 1),
		.ip_summed = BIT_FIELD(struct sk_buff, ip_summed, CHECKSUM_PARTIAL),
		.l4_hash = BIT_FIELD(struct sk_buff, l4_hash, 1),
		.sw_hash = BIT_FIELD(struct sk_buff, sw_hash, 1),
	};
	if (PJ_VLAN_PRESENT_SIZE == 1)
		layout->skb.vlan_present = (struct pj_bit_field){
			PJ_VLAN_PRESENT_OFFSET, (u8)PJ_VLAN_PRESENT_MASK
		};
	layout->xdp = (struct pj_xdp_offsets){
		IN_XDP(data_hard_start), IN_XDP(frame_sz),
		.has_frags = BIT_FIELD(struct xdp_buff, flags, XDP_FLAGS_HAS_FRAGS),
	};
	layout->xdp_headroom = sizeof(struct xdp_frame);
	layout->xdp_tailroom = SKB_DATA_ALIGN(sizeof(struct skb_shared_info));
}
