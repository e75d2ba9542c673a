// SPDX-License-Identifier: GPL-2.0
/* MSS clamping in tc: lowers the option of a TCP SYN to what its interface's MTU allows. */
#include "maps.h"
#include "net.h"

#define OPTION_END	0
#define OPTION_NOP	1
#define OPTION_MSS	2
#define MAX_OPTIONS	10

enum { SEEN, CLAMPED, COUNTERS };

struct option {
	__u8 kind;
	__u8 size;
	__be16 value;
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 64);
	__type(key, __u32);
	__type(value, __u16);
} mtus SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, COUNTERS);
	__type(key, __u32);
	__type(value, struct traffic);
} counters SEC(".maps");

SEC("xdp")
int setup(struct xdp_md *ctx)
{
	__u32 ifindex = 1 + row;
	__u16 mtu = 1420;

	bpf_map_update_elem(&mtus, &ifindex, &mtu, BPF_ANY);
	return next_row(4);
}

static __always_inline int clamp(struct __sk_buff *skb, __u32 l4, __u32 end, __u16 limit)
{
	__u32 at = l4 + sizeof(struct tcphdr);
	__be16 mss = bpf_htons(limit);
	struct option option;

	for (int i = 0; i < MAX_OPTIONS && at + sizeof(option) <= end; i++) {
		if (bpf_skb_load_bytes(skb, at, &option, sizeof(option)) ||
		    option.kind == OPTION_END)
			break;
		if (option.kind == OPTION_NOP) {
			at++;
			continue;
		}
		if (option.size < 2)
			break;
		if (option.kind != OPTION_MSS) {
			at += option.size;
			continue;
		}
		if (option.size != sizeof(option) || bpf_ntohs(option.value) <= limit)
			break;
		if (bpf_skb_store_bytes(skb, at + offsetof(struct option, value), &mss, sizeof(mss),
					0) ||
		    bpf_l4_csum_replace(skb, l4 + offsetof(struct tcphdr, check), option.value, mss,
					sizeof(mss)))
			return TC_ACT_SHOT;
		count_traffic(&counters, CLAMPED, skb->len);
		return TC_ACT_OK;
	}
	return TC_ACT_UNSPEC;
}

SEC("tc")
int entry(struct __sk_buff *skb)
{
	__u32 ifindex = skb->ifindex, header_size;
	struct tcphdr tcp;
	__u16 *mtu;

	count_traffic(&counters, SEEN, skb->len);
	if (skb->protocol == bpf_htons(ETH_P_IP)) {
		struct iphdr ip;

		if (bpf_skb_load_bytes(skb, ETH_HLEN, &ip, sizeof(ip)) ||
		    ip.protocol != IPPROTO_TCP || ip.frag_off & bpf_htons(IP_FRAGMENT_BITS))
			return TC_ACT_UNSPEC;
		header_size = ip.ihl * 4;
	} else if (skb->protocol == bpf_htons(ETH_P_IPV6)) {
		__u8 next;

		if (bpf_skb_load_bytes(skb, ETH_HLEN + offsetof(struct ipv6hdr, nexthdr), &next,
				       sizeof(next)) || next != IPPROTO_TCP)
			return TC_ACT_UNSPEC;
		header_size = sizeof(struct ipv6hdr);
	} else {
		return TC_ACT_UNSPEC;
	}
	if (bpf_skb_load_bytes(skb, ETH_HLEN + header_size, &tcp, sizeof(tcp)) || !tcp.syn)
		return TC_ACT_UNSPEC;
	mtu = bpf_map_lookup_elem(&mtus, &ifindex);
	if (!mtu)
		return TC_ACT_UNSPEC;
	return clamp(skb, ETH_HLEN + header_size, ETH_HLEN + header_size + tcp.doff * 4,
		     *mtu - header_size - sizeof(tcp));
}
