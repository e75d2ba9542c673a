// SPDX-License-Identifier: GPL-2.0
/* A guard against floods in XDP: each source that is not trusted has a bucket of tokens. */
#include "maps.h"
#include "net.h"

enum { TRUSTED, CONFORMING, OVER_LIMIT, OUTCOMES };

struct limit {
	__u64 ns_per_packet;
	__u64 burst_ns;
};

struct bucket {
	__u64 full_at __clocked;
	__u64 packets;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct limit);
} limits SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 64);
	__type(key, __be32);
	__type(value, __u8);
} trusted SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1024);
	__type(key, __be32);
	__type(value, struct bucket);
} buckets SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, OUTCOMES);
	__type(key, __u32);
	__type(value, struct traffic);
} outcomes SEC(".maps");

SEC("xdp")
int setup(struct xdp_md *ctx)
{
	struct limit limit = { NSEC_PER_SEC / 1000, NSEC_PER_SEC / 10 };
	struct bucket bucket = {};
	__u32 zero = 0;
	__u8 yes = 1;
	__be32 address = internet_host(row);

	bpf_map_update_elem(&limits, &zero, &limit, BPF_ANY);
	bpf_map_update_elem(&buckets, &address, &bucket, BPF_ANY);
	address = lan_host(row % 8);
	bpf_map_update_elem(&trusted, &address, &yes, BPF_ANY);
	return next_row(200);
}

static __always_inline __u32 police(__be32 source)
{
	struct bucket *bucket;
	struct limit *limit;
	__u32 zero = 0;
	__u64 now;

	limit = bpf_map_lookup_elem(&limits, &zero);
	if (!limit || bpf_map_lookup_elem(&trusted, &source))
		return TRUSTED;
	now = bpf_ktime_get_ns();
	bucket = bpf_map_lookup_elem(&buckets, &source);
	if (!bucket) {
		bpf_map_update_elem(&buckets, &source,
				    &(struct bucket) { now + limit->ns_per_packet, 1 }, BPF_NOEXIST);
		return CONFORMING;
	}
	bucket->packets++;
	if (bucket->full_at < now)
		bucket->full_at = now;
	if (bucket->full_at > now + limit->burst_ns)
		return OVER_LIMIT;
	bucket->full_at += limit->ns_per_packet;
	return CONFORMING;
}

SEC("xdp")
int entry(struct xdp_md *ctx)
{
	struct ethhdr *eth = packet_start(ctx);
	struct vlan_tag *tag = (void *)(eth + 1);
	struct iphdr *ip = (void *)tag;
	__be16 protocol;
	__u32 outcome;

	if ((void *)(tag + 1) > packet_end(ctx))
		return XDP_DROP;
	protocol = eth->h_proto;
	if (protocol == bpf_htons(ETH_P_8021Q)) {
		protocol = tag->protocol;
		ip = (void *)(tag + 1);
	}
	if (protocol != bpf_htons(ETH_P_IP) || (void *)(ip + 1) > packet_end(ctx))
		return XDP_PASS;
	outcome = police(ip->saddr);
	count_traffic(&outcomes, outcome, bpf_ntohs(ip->tot_len));
	return outcome == OVER_LIMIT ? XDP_DROP : XDP_PASS;
}
