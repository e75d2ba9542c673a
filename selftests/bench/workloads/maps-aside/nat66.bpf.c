// SPDX-License-Identifier: GPL-2.0
/* One-to-one IPv6 NAT in tc: replaces a host's inner address on the way out, and back again. */
#include "maps.h"
#include "net.h"

#define ICMPV6_CHECKSUM	2

struct addresses {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 256);
	__type(key, struct in6_addr);
	__type(value, struct in6_addr);
} outer_addresses SEC(".maps"), inner_addresses SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 2);
	__type(key, __u32);
	__type(value, struct traffic);
} directions SEC(".maps");

SEC("xdp")
int setup(struct xdp_md *ctx)
{
	struct in6_addr inner = {
		.s6_addr32 = { bpf_htonl(0xfd000000), 0, 0, bpf_htonl(0x100 + row) }
	};
	struct in6_addr outer;

	ipv6_host(&outer, row);
	bpf_map_update_elem(&outer_addresses, &inner, &outer, BPF_ANY);
	bpf_map_update_elem(&inner_addresses, &outer, &inner, BPF_ANY);
	return next_row(60);
}

SEC("tc")
int entry(struct __sk_buff *skb)
{
	struct ipv6hdr *ip6 = packet_start(skb) + ETH_HLEN;
	__u32 address_at, check_at = ETH_HLEN + sizeof(*ip6), flags = BPF_F_PSEUDO_HDR;
	struct in6_addr old, *new;
	__wsum difference;
	bool outbound;

	if (skb->protocol != bpf_htons(ETH_P_IPV6) || (void *)(ip6 + 1) > packet_end(skb))
		return TC_ACT_UNSPEC;
	switch (ip6->nexthdr) {
	case IPPROTO_TCP:
		check_at += offsetof(struct tcphdr, check);
		break;
	case IPPROTO_UDP:
		check_at += offsetof(struct udphdr, check);
		flags |= BPF_F_MARK_MANGLED_0;
		break;
	case IPPROTO_ICMPV6:
		check_at += ICMPV6_CHECKSUM;
		break;
	default:
		return TC_ACT_UNSPEC;
	}

	outbound = ip6->saddr.s6_addr[0] == 0xfd;
	if (outbound) {
		old = ip6->saddr;
		new = bpf_map_lookup_elem(&outer_addresses, &old);
		address_at = ETH_HLEN + offsetof(struct ipv6hdr, saddr);
	} else {
		old = ip6->daddr;
		new = bpf_map_lookup_elem(&inner_addresses, &old);
		address_at = ETH_HLEN + offsetof(struct ipv6hdr, daddr);
	}
	if (!new)
		return outbound ? TC_ACT_SHOT : TC_ACT_UNSPEC;

	difference = bpf_csum_diff(old.s6_addr32, sizeof(old), new->s6_addr32, sizeof(*new), 0);
	if (bpf_skb_store_bytes(skb, address_at, new, sizeof(*new), BPF_F_RECOMPUTE_CSUM) ||
	    bpf_l4_csum_replace(skb, check_at, 0, difference, flags))
		return TC_ACT_SHOT;
	count_traffic(&directions, outbound, skb->len);
	return TC_ACT_OK;
}
