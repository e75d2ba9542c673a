// SPDX-License-Identifier: GPL-2.0
/* Flow table: a hash map of atomic counters. Returns the flow's mean packet size. */
#include "maps.h"
#include "net.h"

struct flow { __u32 source, target, ports, protocol; };
struct counters { __u64 packets, bytes, seen __clocked; };

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 256);
	__uint(map_flags, BPF_F_ZERO_SEED);
	__type(key, struct flow);
	__type(value, struct counters);
} flows SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 256);
	__type(key, __u32);
	__type(value, __u64);
} protocols SEC(".maps");

SEC("xdp")
int entry(struct xdp_md *ctx)
{
	__u8 *data = (__u8 *)(long)ctx->data, *end = (__u8 *)(long)ctx->data_end;
	__u8 *ip = data + 14;
	struct counters *counters;
	struct flow flow;
	__u64 *total;

	if (ip + 24 > end || ld16(data + 12) != 0x0800 || ip[0] != 0x45)
		return 0;
	flow.source = *(__u32 *)(ip + 12);
	flow.target = *(__u32 *)(ip + 16);
	flow.ports = *(__u32 *)(ip + 20);
	flow.protocol = ip[9];
	total = bpf_map_lookup_elem(&protocols, &flow.protocol);
	if (total)
		__sync_fetch_and_add(total, 1);
	counters = bpf_map_lookup_elem(&flows, &flow);
	if (!counters) {
		struct counters first = { 1, ld16(ip + 2), bpf_ktime_get_ns() };

		bpf_map_update_elem(&flows, &flow, &first, BPF_NOEXIST);
		return ld16(ip + 2);
	}
	__sync_fetch_and_add(&counters->packets, 1);
	__sync_fetch_and_add(&counters->bytes, ld16(ip + 2));
	counters->seen = bpf_ktime_get_ns();
	return (__u32)counters->bytes / (__u32)counters->packets;
}
