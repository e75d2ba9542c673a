// SPDX-License-Identifier: GPL-2.0
/* Port forwarding in tc: rewrites address, port and checksums through helpers. */
#include "maps.h"

#define IP	14
#define L4	(IP + 20)

struct server { __be32 address; __be16 port; __u16 mark; };

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1024);
	__type(key, __u32);
	__type(value, struct server);
} servers SEC(".maps");

__u32 forwarded;

SEC("xdp")
int setup(struct xdp_md *ctx)
{
	struct server web = { bpf_htonl(0x0a000050), bpf_htons(8080), 1 };
	struct server names = { bpf_htonl(0x0a000035), bpf_htons(5353), 2 };
	__u32 port = 80;

	bpf_map_update_elem(&servers, &port, &web, BPF_ANY);
	port = 53;
	bpf_map_update_elem(&servers, &port, &names, BPF_ANY);
	return 0;
}

SEC("tc")
int entry(struct __sk_buff *skb)
{
	__u8 *data = (__u8 *)(long)skb->data, *end = (__u8 *)(long)skb->data_end;
	__u32 port, check, flags = 0;
	struct server *server;
	__be32 old_address;
	__be16 old_port, sum;

	if (data + L4 + 8 > end || skb->protocol != bpf_htons(0x0800) || data[IP] != 0x45)
		return 0;
	if (data[IP + 9] == 6) {
		check = L4 + 16;
	} else if (data[IP + 9] == 17) {
		check = L4 + 6;
		flags = BPF_F_MARK_MANGLED_0;
	} else {
		return 1;
	}
	old_address = *(__be32 *)(data + IP + 16);
	old_port = *(__be16 *)(data + L4 + 2);
	port = bpf_ntohs(old_port);
	server = bpf_map_lookup_elem(&servers, &port);
	if (!server || !server->address)
		return 2;
	if (bpf_l4_csum_replace(skb, check, old_address, server->address,
				flags | BPF_F_PSEUDO_HDR | 4) ||
	    bpf_l4_csum_replace(skb, check, old_port, server->port, flags | 2) ||
	    bpf_l3_csum_replace(skb, IP + 10, old_address, server->address, 4) ||
	    bpf_skb_store_bytes(skb, IP + 16, &server->address, 4, 0) ||
	    bpf_skb_store_bytes(skb, L4 + 2, &server->port, 2, 0) ||
	    bpf_skb_load_bytes(skb, check, &sum, 2))
		return 3;
	skb->mark = server->mark;
	forwarded++;
	return skb->mark << 16 | bpf_ntohs(sum);
}
