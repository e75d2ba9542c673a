// SPDX-License-Identifier: GPL-2.0
/* Source checks in XDP with maps of maps: each VLAN has its own hosts and its own counters. */
#include "maps.h"
#include "net.h"

struct host {
	__u8 mac[ETH_ALEN];
};

struct hosts {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 256);
	__type(key, __be32);
	__type(value, struct host);
} office SEC(".maps"), guests SEC(".maps");

struct verdicts {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, XDP_PASS + 1);
	__type(key, __u32);
	__type(value, struct traffic);
} office_verdicts SEC(".maps"), guest_verdicts SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH_OF_MAPS);
	__uint(max_entries, 32);
	__type(key, __u32);
	__array(values, struct hosts);
} hosts_by_vlan SEC(".maps") = {
	.values = { [10] = &office, [20] = &guests },
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(max_entries, 32);
	__type(key, __u32);
	__array(values, struct verdicts);
} verdicts_by_vlan SEC(".maps") = {
	.values = { [10] = &office_verdicts, [20] = &guest_verdicts },
};

SEC("xdp")
int setup(struct xdp_md *ctx)
{
	__be32 address = lan_host(row);
	struct host host;

	station(host.mac, row);
	bpf_map_update_elem(&office, &address, &host, BPF_ANY);
	station(host.mac, 100 + row);
	bpf_map_update_elem(&guests, &address, &host, BPF_ANY);
	return next_row(60);
}

static __always_inline bool same_mac(const __u8 *a, const __u8 *b)
{
	const __u16 *x = (const __u16 *)a, *y = (const __u16 *)b;

	return !((x[0] ^ y[0]) | (x[1] ^ y[1]) | (x[2] ^ y[2]));
}

SEC("xdp")
int entry(struct xdp_md *ctx)
{
	struct ethhdr *eth = packet_start(ctx);
	struct vlan_tag *tag = (void *)(eth + 1);
	struct iphdr *ip = (void *)(tag + 1);
	void *hosts, *verdicts;
	struct host *host;
	__be32 source;
	__u32 vlan;
	int verdict;

	if ((void *)(ip + 1) > packet_end(ctx) || eth->h_proto != bpf_htons(ETH_P_8021Q) ||
	    tag->protocol != bpf_htons(ETH_P_IP))
		return XDP_PASS;
	vlan = bpf_ntohs(tag->tci) & 0xfff;
	hosts = bpf_map_lookup_elem(&hosts_by_vlan, &vlan);
	if (!hosts)
		return XDP_DROP;
	source = ip->saddr;
	host = bpf_map_lookup_elem(hosts, &source);
	verdict = host && same_mac(host->mac, eth->h_source) ? XDP_PASS : XDP_DROP;

	verdicts = bpf_map_lookup_elem(&verdicts_by_vlan, &vlan);
	if (verdicts)
		count_traffic(verdicts, verdict, bpf_ntohs(ip->tot_len));
	return verdict;
}
