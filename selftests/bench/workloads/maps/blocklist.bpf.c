// SPDX-License-Identifier: GPL-2.0
/* Block list: longest-prefix match on the source, with per-CPU counts. Returns the list hit. */
#include "maps.h"

struct prefix { __u32 bits, address; };

struct {
	__uint(type, BPF_MAP_TYPE_LPM_TRIE);
	__uint(max_entries, 128);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, struct prefix);
	__type(value, __u32);
} blocked SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 65);
	__type(key, __u32);
	__type(value, __u64);
} hits SEC(".maps");

SEC("xdp")
int setup(struct xdp_md *ctx)
{
	__u32 i;

	for (i = 0; i < 64; i++) {
		struct prefix prefix = { 16 + i % 3 * 4, bpf_htonl(0x0a000000 | i * 3 << 16) };
		__u32 list = i + 1;

		bpf_map_update_elem(&blocked, &prefix, &list, BPF_ANY);
	}
	return 0;
}

SEC("xdp")
int entry(struct xdp_md *ctx)
{
	__u8 *data = (__u8 *)(long)ctx->data, *end = (__u8 *)(long)ctx->data_end;
	struct prefix prefix = { 32 };
	__u8 *ip = data + 14;
	__u32 *found, list;
	__u64 *count;

	if (ip + 24 > end)
		return 0;
	if (ld16(data + 12) == 0x8100)
		ip += 4;
	if (ld16(ip - 2) != 0x0800)
		return 0;
	prefix.address = *(__u32 *)(ip + 12);
	found = bpf_map_lookup_elem(&blocked, &prefix);
	list = found ? *found : 0;
	count = bpf_map_lookup_elem(&hits, &list);
	if (count)
		++*count;
	return 100 + list;
}
