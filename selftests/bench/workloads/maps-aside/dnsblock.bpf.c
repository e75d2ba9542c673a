// SPDX-License-Identifier: GPL-2.0
/* A DNS block list in XDP: a query for a listed name is turned into the answer that it has none. */
#include "maps.h"
#include "net.h"

#define NAME_SIZE	32
#define DNS_RESPONSE	0x8000
#define DNS_NO_NAME	0x8183

struct query {
	struct iphdr ip;
	struct udphdr udp;
	__be16 id, flags, questions, records[3];
};

/* As on the wire, in lower case, and padded with zeros. */
struct name {
	__u8 text[NAME_SIZE];
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1024);
	__type(key, struct name);
	__type(value, __u32);
} blocked SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, XDP_TX + 1);
	__type(key, __u32);
	__type(value, struct traffic);
} verdicts SEC(".maps");

SEC("xdp")
int setup(struct xdp_md *ctx)
{
	struct name name = { "\4ad00\7example\3net" };
	__u32 hits = 0;

	name.text[3] = 'a' + row / 16;
	name.text[4] = 'a' + row % 16;
	bpf_map_update_elem(&blocked, &name, &hits, BPF_ANY);
	return next_row(256);
}

static __always_inline void answer(struct ethhdr *eth, struct query *query)
{
	__be32 client = query->ip.saddr;
	__u8 mac[ETH_ALEN];

	__builtin_memcpy(mac, eth->h_source, ETH_ALEN);
	__builtin_memcpy(eth->h_source, eth->h_dest, ETH_ALEN);
	__builtin_memcpy(eth->h_dest, mac, ETH_ALEN);
	query->ip.saddr = query->ip.daddr;
	query->ip.daddr = client;
	query->udp.dest = query->udp.source;
	query->udp.source = bpf_htons(53);
	query->udp.check = 0;
	query->flags = bpf_htons(DNS_NO_NAME);
}

SEC("xdp")
int entry(struct xdp_md *ctx)
{
	struct ethhdr *eth = packet_start(ctx);
	struct query *query = (void *)(eth + 1);
	__u8 *text = (void *)(query + 1), *end = packet_end(ctx);
	struct name name = {};
	int verdict = XDP_PASS;
	__u32 *hits;

	if (text > end || eth->h_proto != bpf_htons(ETH_P_IP) || query->ip.ihl != 5 ||
	    query->ip.protocol != IPPROTO_UDP || query->udp.dest != bpf_htons(53) ||
	    query->flags & bpf_htons(DNS_RESPONSE) || query->questions != bpf_htons(1))
		return XDP_PASS;
	/* Setting this bit folds the case of letters, and leaves digits and hyphens alone. */
	for (int i = 0; i < NAME_SIZE && text + i + 1 <= end && text[i]; i++)
		name.text[i] = text[i] | (text[i] & 0x40) >> 1;

	hits = bpf_map_lookup_elem(&blocked, &name);
	if (hits) {
		++*hits;
		answer(eth, query);
		verdict = XDP_TX;
	}
	count_traffic(&verdicts, verdict, bpf_ntohs(query->ip.tot_len));
	return verdict;
}
