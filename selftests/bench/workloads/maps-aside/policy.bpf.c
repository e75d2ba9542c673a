// SPDX-License-Identifier: GPL-2.0
/* A network policy in tc: a prefix gives the peer's identity, and rules name identities. */
#include "maps.h"
#include "net.h"

#define WORLD		2
#define FIRST_IDENTITY	256

struct prefix {
	__u32 bits;
	__u16 cluster;
	__u16 family;
	__be32 address[4];
};

struct rule_key {
	__u32 identity;
	__be16 port;
	__u8 protocol;
	__u8 egress;
};

struct rule {
	__u64 denies;
	struct traffic traffic;
};

struct {
	__uint(type, BPF_MAP_TYPE_LPM_TRIE);
	__uint(max_entries, 1024);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, struct prefix);
	__type(value, __u32);
} identities SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 256);
	__type(key, struct rule_key);
	__type(value, struct rule);
} rules SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_HASH);
	__uint(max_entries, 64);
	__type(key, __u64);
	__type(value, struct traffic);
} verdicts SEC(".maps");

SEC("xdp")
int setup(struct xdp_md *ctx)
{
	struct rule allow = {};
	struct prefix prefix = { 64, 0, 4, { IPV4(10, 244, row % 4, 2 + row / 4) } };
	__u32 identity = FIRST_IDENTITY + row % 32;
	struct rule_key key = { identity };

	bpf_map_update_elem(&identities, &prefix, &identity, BPF_ANY);
	key.port = row % 8 ? bpf_htons(8080) : 0;
	key.protocol = row % 8 ? IPPROTO_TCP : 0;
	bpf_map_update_elem(&rules, &key, &allow, BPF_ANY);
	return next_row(128);
}

static __always_inline int conclude(struct __sk_buff *skb, int verdict)
{
	__u64 key = verdict;
	struct traffic *traffic = bpf_map_lookup_elem(&verdicts, &key);

	if (traffic) {
		traffic->packets++;
		traffic->bytes += skb->len;
	} else {
		bpf_map_update_elem(&verdicts, &key, &(struct traffic) { 1, skb->len }, BPF_ANY);
	}
	return verdict;
}

SEC("tc")
int entry(struct __sk_buff *skb)
{
	struct prefix prefix = { .bits = 64, .family = 4 };
	struct rule_key key = {};
	struct rule *rule;
	struct iphdr *ip;
	__u32 *identity;

	if (skb->protocol != bpf_htons(ETH_P_IP))
		return TC_ACT_OK;
	ip = packet_start(skb) + ETH_HLEN;
	if ((void *)(ip + 1) > packet_end(skb)) {
		bpf_skb_pull_data(skb, ETH_HLEN + sizeof(*ip));
		ip = packet_start(skb) + ETH_HLEN;
		if ((void *)(ip + 1) > packet_end(skb))
			return conclude(skb, TC_ACT_SHOT);
	}
	prefix.address[0] = ip->saddr;
	identity = bpf_map_lookup_elem(&identities, &prefix);
	key.identity = identity ? *identity : WORLD;
	key.protocol = ip->protocol;
	if ((key.protocol == IPPROTO_TCP || key.protocol == IPPROTO_UDP) &&
	    bpf_skb_load_bytes(skb, ETH_HLEN + ip->ihl * 4 + offsetof(struct ports, dest),
			       &key.port, sizeof(key.port)))
		return conclude(skb, TC_ACT_SHOT);

	rule = bpf_map_lookup_elem(&rules, &key);
	if (!rule) {
		key.port = 0;
		key.protocol = 0;
		rule = bpf_map_lookup_elem(&rules, &key);
	}
	if (!rule || rule->denies)
		return conclude(skb, TC_ACT_SHOT);
	rule->traffic.packets++;
	rule->traffic.bytes += skb->len;
	skb->mark = key.identity << 16;
	return conclude(skb, TC_ACT_OK);
}
