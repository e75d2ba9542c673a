// SPDX-License-Identifier: GPL-2.0
/* How a classic filter reads an sk_buff: where its fields are, and the slow loads. */
#include <linux/netdevice.h>
#include <linux/random.h>
#include <linux/skbuff.h>
#include <net/netlink.h>

#include "compat.h"
#include "runtime.h"

#define LOAD_FAILED	(~0ULL)

#define FIELD(member, is_big_endian) {						\
	.supported = true,							\
	.big_endian = is_big_endian,						\
	.size = sizeof_field(struct sk_buff, member),				\
	.offset = offsetof(struct sk_buff, member),				\
	.mask = U32_MAX >> (32 - 8 * sizeof_field(struct sk_buff, member)),	\
}

#define BY_ROUTINE	{ .supported = true }

/* SKF_AD_ALU_XOR_X is compiled inline. SKF_AD_PAY_OFFSET needs skb_get_poff(), not exported. */
const struct pj_skb_layout pj_skb_layout = {
	.data = offsetof(struct sk_buff, data),
	.len = offsetof(struct sk_buff, len),
	.data_len = offsetof(struct sk_buff, data_len),
	.ancillary = {
		[SKF_AD_PROTOCOL / 4] = FIELD(protocol, true),
		[SKF_AD_MARK / 4] = FIELD(mark, false),
		[SKF_AD_QUEUE / 4] = FIELD(queue_mapping, false),
		[SKF_AD_RXHASH / 4] = FIELD(hash, false),
		[SKF_AD_VLAN_TAG / 4] = FIELD(vlan_tci, false),
		[SKF_AD_VLAN_TPID / 4] = FIELD(vlan_proto, true),
		[SKF_AD_PKTTYPE / 4] = {
			.supported = true,
			.size = 1,
			.offset = PKT_TYPE_OFFSET,
			.mask = PKT_TYPE_MAX,
			.shift = const_ilog2(PKT_TYPE_MAX & -PKT_TYPE_MAX),
		},
		[SKF_AD_VLAN_TAG_PRESENT / 4] = {
			.supported = true,
			.boolean = true,
			.size = PJ_VLAN_PRESENT_SIZE,
			.offset = PJ_VLAN_PRESENT_OFFSET,
			.mask = PJ_VLAN_PRESENT_MASK,
		},
		[SKF_AD_IFINDEX / 4] = BY_ROUTINE,
		[SKF_AD_HATYPE / 4] = BY_ROUTINE,
		[SKF_AD_NLATTR / 4] = BY_ROUTINE,
		[SKF_AD_NLATTR_NEST / 4] = BY_ROUTINE,
		[SKF_AD_CPU / 4] = BY_ROUTINE,
		[SKF_AD_RANDOM / 4] = BY_ROUTINE,
	},
};

u64 pj_packet_load(u64 skb_word, u64 offset_word, u64 size_word)
{
	const struct sk_buff *skb = pj_word_to_pointer(skb_word);
	int offset = offset_word, size = size_word, i;
	const u8 *bytes;
	u32 value = 0;
	u8 copy[4];

	if (offset < SKF_LL_OFF) {
		return LOAD_FAILED;
	} else if (offset < SKF_NET_OFF) {
		if (!skb_mac_header_was_set(skb))
			return LOAD_FAILED;
		offset += skb_mac_offset(skb) - SKF_LL_OFF;
	} else if (offset < 0) {
		/* A network header that was never set would point into the headroom. */
		if (!skb->network_header && skb->mac_header && skb_headroom(skb))
			return LOAD_FAILED;
		offset += skb_network_offset(skb) - SKF_NET_OFF;
	}

	bytes = skb_header_pointer(skb, offset, size, copy);
	if (!bytes)
		return LOAD_FAILED;
	for (i = 0; i < size; i++)
		value = value << 8 | bytes[i];
	return value;
}

/* The offset of a netlink attribute, among those at @offset or inside the one there. */
static u32 find_attribute(const struct sk_buff *skb, u32 offset, u32 type, bool nested)
{
	const struct nlattr *first, *found;

	if (skb_is_nonlinear(skb) || skb->len < NLA_HDRLEN || offset > skb->len - NLA_HDRLEN)
		return 0;

	first = (const struct nlattr *)(skb->data + offset);
	if (!nested)
		found = nla_find(first, skb->len - offset, type);
	else
		found = nla_ok(first, skb->len - offset) ? nla_find_nested(first, type) : NULL;
	return found ? (const u8 *)found - skb->data : 0;
}

u64 pj_ancillary_load(u64 skb_word, u64 which, u64 a, u64 x)
{
	const struct sk_buff *skb = pj_word_to_pointer(skb_word);

	switch ((u32)which) {
	case SKF_AD_IFINDEX:
		return skb->dev ? skb->dev->ifindex : 0;
	case SKF_AD_HATYPE:
		return skb->dev ? skb->dev->type : 0;
	case SKF_AD_NLATTR:
		return find_attribute(skb, a, x, false);
	case SKF_AD_NLATTR_NEST:
		return find_attribute(skb, a, x, true);
	case SKF_AD_CPU:
		return raw_smp_processor_id();
	case SKF_AD_RANDOM:
		return get_random_u32();
	default:
		return 0;
	}
}
