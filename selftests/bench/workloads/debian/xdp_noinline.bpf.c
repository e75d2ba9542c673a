// SPDX-License-Identifier: GPL-2.0
/*
 * The load balancer of many functions from Linux's selftests. It takes no new connection but that
 * of its own test, so the packets belong to connections that it already knows.
 */
#define balancer_ingress_v4 entry
#include <progs/test_xdp_noinline.c>

#include "net.h"

SEC("xdp")
int setup(struct xdp_md *ctx)
{
	struct real_definition server;
	struct vip_definition service;
	struct real_pos_lru choice;
	struct flow_key flow;
	struct vip_meta meta = { .vip_num = row % 16 };

	memset(&server, 0, sizeof(server));
	memset(&service, 0, sizeof(service));
	memset(&choice, 0, sizeof(choice));
	memset(&flow, 0, sizeof(flow));
	choice.pos = row % 32;
	server.dst = IPV4(10, 0, 1, choice.pos);
	bpf_map_update_elem(&reals, &choice.pos, &server, BPF_ANY);
	service.vip = IPV4(198, 51, 100, meta.vip_num);
	service.port = bpf_htons(443);
	service.proto = IPPROTO_TCP;
	bpf_map_update_elem(&vip_map, &service, &meta, BPF_ANY);
	flow.src = internet_host(row);
	flow.dst = service.vip;
	flow.port16[0] = bpf_htons(50000 + row);
	flow.port16[1] = service.port;
	flow.proto = IPPROTO_TCP;
	bpf_map_update_elem(&lru_cache, &flow, &choice, BPF_ANY);
	return next_row(100);
}
