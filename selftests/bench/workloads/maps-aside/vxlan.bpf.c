// SPDX-License-Identifier: GPL-2.0
/* The end of VXLAN tunnels in XDP: checks the peer, strips the headers and finds the port. */
#include "maps.h"
#include "net.h"

#define VXLAN_PORT	4789
#define VXLAN_HAS_VNI	0x08000000

struct tunnel_headers {
	struct iphdr ip;
	struct udphdr udp;
	__be32 flags;
	__be32 vni;
};

struct peer {
	__be32 address;
	__u32 vni;
};

struct guest {
	__u32 vni;
	__u8 mac[ETH_ALEN];
} __attribute__((packed));

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_HASH);
	__uint(max_entries, 128);
	__type(key, struct peer);
	__type(value, struct traffic);
} peers SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 512);
	__type(key, struct guest);
	__type(value, __u32);
} guests SEC(".maps");

SEC("xdp")
int setup(struct xdp_md *ctx)
{
	struct traffic none = {};
	struct peer peer = { IPV4(10, 0, 1, row % 32), 100 + row % 4 };
	struct guest guest = { peer.vni };
	__u32 ifindex = 10 + row;

	station(guest.mac, row);
	bpf_map_update_elem(&peers, &peer, &none, BPF_ANY);
	bpf_map_update_elem(&guests, &guest, &ifindex, BPF_ANY);
	return next_row(128);
}

SEC("xdp")
int entry(struct xdp_md *ctx)
{
	struct ethhdr *eth = packet_start(ctx);
	struct tunnel_headers *outer = (void *)(eth + 1);
	struct ethhdr *inner = (void *)(outer + 1);
	struct traffic *traffic;
	struct guest guest;
	struct peer peer;
	__u32 *ifindex;

	if ((void *)(inner + 1) > packet_end(ctx) || eth->h_proto != bpf_htons(ETH_P_IP) ||
	    outer->ip.ihl != 5 || outer->ip.protocol != IPPROTO_UDP ||
	    outer->ip.frag_off & bpf_htons(IP_FRAGMENT_BITS) ||
	    outer->udp.dest != bpf_htons(VXLAN_PORT))
		return XDP_PASS;
	if (outer->flags != bpf_htonl(VXLAN_HAS_VNI))
		return XDP_DROP;
	peer = (struct peer) { outer->ip.saddr, bpf_ntohl(outer->vni) >> 8 };
	traffic = bpf_map_lookup_elem(&peers, &peer);
	if (!traffic)
		return XDP_DROP;
	traffic->packets++;
	traffic->bytes += bpf_ntohs(outer->udp.len);

	guest.vni = peer.vni;
	__builtin_memcpy(guest.mac, inner->h_dest, ETH_ALEN);
	ifindex = bpf_map_lookup_elem(&guests, &guest);
	if (!ifindex)
		return XDP_PASS;
	if (bpf_xdp_adjust_head(ctx, sizeof(*eth) + sizeof(*outer)))
		return XDP_DROP;
	return bpf_redirect(*ifindex, 0);
}
