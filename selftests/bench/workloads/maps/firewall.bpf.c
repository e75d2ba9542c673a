// SPDX-License-Identifier: GPL-2.0
/* A stateful firewall in XDP, for IPv4 and IPv6: banned hosts, known connections, open ports. */
#include "maps.h"
#include "net.h"

struct connection {
	struct in6_addr source, dest;
	struct ports ports;
	__u32 protocol;
};

struct service {
	__be16 port;
	__u16 protocol;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_HASH);
	__uint(max_entries, 512);
	__type(key, __be32);
	__type(value, __u64);
} banned SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_HASH);
	__uint(max_entries, 512);
	__type(key, struct in6_addr);
	__type(value, __u64);
} banned6 SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LRU_PERCPU_HASH);
	__uint(max_entries, 1024);
	__type(key, struct connection);
	__type(value, struct traffic);
} connections SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 32);
	__type(key, struct service);
	__type(value, __u8);
} open_ports SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, XDP_REDIRECT + 1);
	__type(key, __u32);
	__type(value, struct traffic);
} verdicts SEC(".maps");

static __always_inline void open_port(__u16 protocol, __u16 port)
{
	struct service service = { bpf_htons(port), protocol };
	__u8 open = true;

	bpf_map_update_elem(&open_ports, &service, &open, BPF_ANY);
}

SEC("xdp")
int setup(struct xdp_md *ctx)
{
	struct traffic none = {};
	struct connection connection = {
		.ports = { bpf_htons(50000 + row), bpf_htons(443) },
		.protocol = IPPROTO_TCP,
	};
	__be32 address = internet_host(1000 + row);

	open_port(IPPROTO_TCP, 22);
	open_port(IPPROTO_TCP, 80);
	open_port(IPPROTO_TCP, 443);
	open_port(IPPROTO_UDP, 53);
	open_port(IPPROTO_UDP, 51820);
	bpf_map_update_elem(&banned, &address, &none.packets, BPF_ANY);
	connection.source.s6_addr32[3] = internet_host(row);
	connection.dest.s6_addr32[3] = IPV4(198, 51, 100, 7);
	bpf_map_update_elem(&connections, &connection, &none, BPF_ANY);
	ipv6_host(&connection.source, 1000 + row);
	bpf_map_update_elem(&banned6, &connection.source, &none.packets, BPF_ANY);
	ipv6_host(&connection.source, row);
	ipv6_host(&connection.dest, 500);
	bpf_map_update_elem(&connections, &connection, &none, BPF_ANY);
	return next_row(100);
}

static __always_inline int judge(void *data, void *end)
{
	struct connection connection = {};
	struct ethhdr *eth = data;
	struct traffic *traffic;
	struct service service;
	struct ports *ports;
	__u64 *drops;

	if ((void *)(eth + 1) > end)
		return XDP_DROP;
	if (eth->h_proto == bpf_htons(ETH_P_IP)) {
		struct iphdr *ip = (void *)(eth + 1);

		if ((void *)(ip + 1) > end || ip->ihl < 5)
			return XDP_DROP;
		drops = bpf_map_lookup_elem(&banned, &ip->saddr);
		connection.source.s6_addr32[3] = ip->saddr;
		connection.dest.s6_addr32[3] = ip->daddr;
		connection.protocol = ip->protocol;
		ports = (void *)ip + ip->ihl * 4;
	} else if (eth->h_proto == bpf_htons(ETH_P_IPV6)) {
		struct ipv6hdr *ip6 = (void *)(eth + 1);

		if ((void *)(ip6 + 1) > end)
			return XDP_DROP;
		connection.source = ip6->saddr;
		connection.dest = ip6->daddr;
		connection.protocol = ip6->nexthdr;
		drops = bpf_map_lookup_elem(&banned6, &connection.source);
		ports = (void *)(ip6 + 1);
	} else {
		return XDP_PASS;
	}
	if (drops) {
		++*drops;
		return XDP_DROP;
	}
	if (connection.protocol != IPPROTO_TCP && connection.protocol != IPPROTO_UDP)
		return XDP_PASS;
	if ((void *)(ports + 1) > end)
		return XDP_DROP;

	connection.ports = *ports;
	traffic = bpf_map_lookup_elem(&connections, &connection);
	if (traffic) {
		traffic->packets++;
		traffic->bytes += end - data;
		return XDP_PASS;
	}
	service = (struct service) { ports->dest, connection.protocol };
	if (!bpf_map_lookup_elem(&open_ports, &service))
		return XDP_DROP;
	bpf_map_update_elem(&connections, &connection, &(struct traffic) { 1, end - data },
			    BPF_NOEXIST);
	return XDP_PASS;
}

SEC("xdp")
int entry(struct xdp_md *ctx)
{
	void *data = packet_start(ctx), *end = packet_end(ctx);
	int verdict = judge(data, end);

	count_traffic(&verdicts, verdict, end - data);
	return verdict;
}
