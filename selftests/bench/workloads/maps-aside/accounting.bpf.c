// SPDX-License-Identifier: GPL-2.0
/* Accounting in tc: bytes for each station and service, and a mark for those over their quota. */
#include "maps.h"
#include "net.h"

#define OVER_QUOTA	0x100

struct account {
	__be32 address;
	__u8 mac[ETH_ALEN];
	__be16 port;
};

struct quota {
	__u64 used;
	__u64 limit;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_HASH);
	__uint(max_entries, 512);
	__type(key, struct account);
	__type(value, struct traffic);
} accounts SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 64);
	__uint(key_size, ETH_ALEN);
	__uint(value_size, sizeof(struct quota));
} quotas SEC(".maps");

SEC("xdp")
int setup(struct xdp_md *ctx)
{
	struct traffic none = {};
	struct account account = { .address = lan_host(row % 24) };
	struct quota quota = { (__u64)(row % 24) << 28, 5ULL << 30 };

	station(account.mac, row % 24);
	account.port = bpf_htons(419 + row / 24 * 12);
	bpf_map_update_elem(&accounts, &account, &none, BPF_ANY);
	bpf_map_update_elem(&quotas, account.mac, &quota, BPF_ANY);
	return next_row(120);
}

SEC("tc")
int entry(struct __sk_buff *skb)
{
	struct ethhdr *eth = packet_start(skb);
	struct iphdr *ip = (void *)(eth + 1);
	struct account account = {};
	struct traffic *traffic;
	struct ports *ports;
	struct quota *quota;

	if ((void *)(ip + 1) > packet_end(skb) || eth->h_proto != bpf_htons(ETH_P_IP))
		return TC_ACT_UNSPEC;
	account.address = ip->saddr;
	__builtin_memcpy(account.mac, eth->h_source, ETH_ALEN);
	ports = (void *)ip + ip->ihl * 4;
	if ((ip->protocol == IPPROTO_TCP || ip->protocol == IPPROTO_UDP) &&
	    (void *)(ports + 1) <= packet_end(skb) && bpf_ntohs(ports->dest) < 1024)
		account.port = ports->dest;

	traffic = bpf_map_lookup_elem(&accounts, &account);
	if (traffic) {
		traffic->packets++;
		traffic->bytes += skb->len;
	} else {
		bpf_map_update_elem(&accounts, &account, &(struct traffic) { 1, skb->len },
				    BPF_NOEXIST);
	}

	quota = bpf_map_lookup_elem(&quotas, eth->h_source);
	if (!quota)
		return TC_ACT_OK;
	quota->used += skb->len;
	if (quota->used <= quota->limit)
		return TC_ACT_OK;
	skb->mark |= OVER_QUOTA;
	return TC_ACT_PIPE;
}
