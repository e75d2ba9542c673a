// SPDX-License-Identifier: GPL-2.0
/* The load balancer for tc from Linux's selftests, with services on IPv4 and IPv6. */
#define balancer_ingress entry
#include <progs/test_l4lb.c>

#include "net.h"

SEC("xdp")
int setup(struct xdp_md *ctx)
{
	__u32 slot = row, number = slot % MAX_REALS;
	struct vip_meta meta = { .vip_num = slot / RING_SIZE };
	struct ctl_value tunnel = { .value = 0 };
	struct real_definition server;
	struct vip vip;

	tunnel.ifindex = 2;
	bpf_map_update_elem(&ctl_array, &number, &tunnel, BPF_ANY);
	memset(&server, 0, sizeof(server));
	server.dst = IPV4(10, 0, 1, number);
	bpf_map_update_elem(&reals, &number, &server, BPF_ANY);
	bpf_map_update_elem(&ch_rings, &slot, &number, BPF_ANY);

	memset(&vip, 0, sizeof(vip));
	vip.dport = bpf_htons(443);
	vip.protocol = IPPROTO_TCP;
	if (meta.vip_num < 8)
		vip.daddr.v4 = IPV4(198, 51, 100, meta.vip_num);
	else
		ipv6_host((struct in6_addr *)vip.daddr.v6, meta.vip_num);
	bpf_map_update_elem(&vip_map, &vip, &meta, BPF_ANY);
	return next_row(CH_RINGS_SIZE);
}
