// SPDX-License-Identifier: GPL-2.0
/* An IPv6 router in XDP: a list of prefixes gives the next hop, and a hash map its station. */
#include "maps.h"
#include "net.h"

#define GATEWAYS	8

struct prefix {
	__u32 bits;
	struct in6_addr address;
};

struct neighbour {
	__u8 mac[ETH_ALEN];
	__u8 own_mac[ETH_ALEN];
	__u32 ifindex;
};

struct {
	__uint(type, BPF_MAP_TYPE_LPM_TRIE);
	__uint(max_entries, 1024);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, struct prefix);
	__type(value, struct in6_addr);
} routes SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 256);
	__type(key, struct in6_addr);
	__type(value, struct neighbour);
} neighbours SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 16);
	__type(key, __u32);
	__type(value, struct traffic);
} sent SEC(".maps");

SEC("xdp")
int setup(struct xdp_md *ctx)
{
	struct in6_addr gateway = {
		.s6_addr32 = { bpf_htonl(0xfe800000), 0, 0, bpf_htonl(1 + row % GATEWAYS) }
	};
	struct neighbour neighbour = { .ifindex = 2 + row % GATEWAYS };
	struct prefix prefix = { row % 4 ? 48 : 44 };

	ipv6_host(&prefix.address, row);
	bpf_map_update_elem(&routes, &prefix, &gateway, BPF_ANY);
	station(neighbour.mac, row);
	station(neighbour.own_mac, 1000 + row);
	bpf_map_update_elem(&neighbours, &gateway, &neighbour, BPF_NOEXIST);
	return next_row(200);
}

SEC("xdp")
int entry(struct xdp_md *ctx)
{
	struct ethhdr *eth = packet_start(ctx);
	struct ipv6hdr *ip6 = (void *)(eth + 1);
	struct prefix prefix = { 128 };
	struct neighbour *neighbour;
	struct in6_addr *gateway;

	if ((void *)(ip6 + 1) > packet_end(ctx) || eth->h_proto != bpf_htons(ETH_P_IPV6))
		return XDP_PASS;
	if (ip6->hop_limit <= 1 || ip6->daddr.s6_addr[0] >= 0xfe)
		return XDP_PASS;
	prefix.address = ip6->daddr;
	gateway = bpf_map_lookup_elem(&routes, &prefix);
	if (!gateway)
		return XDP_PASS;
	neighbour = bpf_map_lookup_elem(&neighbours, gateway);
	if (!neighbour)
		return XDP_PASS;

	ip6->hop_limit--;
	__builtin_memcpy(eth->h_dest, neighbour->mac, ETH_ALEN);
	__builtin_memcpy(eth->h_source, neighbour->own_mac, ETH_ALEN);
	count_traffic(&sent, neighbour->ifindex, bpf_ntohs(ip6->payload_len) + sizeof(*ip6));
	return bpf_redirect(neighbour->ifindex, 0);
}
