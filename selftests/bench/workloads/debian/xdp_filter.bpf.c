// SPDX-License-Identifier: GPL-2.0
/* xdp-filter as its tool loads it by default, with rules for stations, hosts and ports. */
#define xdpfilt_alw_all entry
#include <xdp-filter/xdpfilt_alw_all.c>

#include "net.h"

SEC("xdp")
int setup(struct xdp_md *ctx)
{
	__u64 from = MAP_FLAG_SRC, to_tcp = MAP_FLAG_DST | MAP_FLAG_TCP;
	__u32 telnet = bpf_htons(23);
	__be32 host = internet_host(1000 + row);
	struct in6_addr host6;
	struct ethaddr mac;

	bpf_map_update_elem(&filter_ports, &telnet, &to_tcp, BPF_ANY);
	ipv6_host(&host6, 1000 + row);
	station(mac.addr, row % 8);
	bpf_map_update_elem(&filter_ipv4, &host, &from, BPF_ANY);
	bpf_map_update_elem(&filter_ipv6, &host6, &from, BPF_ANY);
	bpf_map_update_elem(&filter_ethernet, &mac, &from, BPF_ANY);
	return next_row(200);
}
