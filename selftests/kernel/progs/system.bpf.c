// SPDX-License-Identifier: GPL-2.0
/* Calls of the helpers that read the machine's state, redirect, or only dispatch. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

#include "system.h"

#define MAP(name, kind, key_bytes, value_bytes)			\
struct {							\
	__uint(type, BPF_MAP_TYPE_##kind);			\
	__uint(max_entries, 2);					\
	__uint(key_size, key_bytes);				\
	__uint(value_size, value_bytes);			\
} name SEC(".maps")

MAP(table, HASH, 4, 8);
MAP(queue, QUEUE, 0, 8);
MAP(per_cpu, PERCPU_ARRAY, 4, 8);
MAP(devices, DEVMAP, 4, 4);
MAP(by_index, DEVMAP_HASH, 4, 4);

struct guarded {
	struct bpf_spin_lock lock;
	__u32 count;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct guarded);
} locked SEC(".maps");

struct exchange exchange;

SEC("xdp")
int where_and_when(struct xdp_md *context)
{
	__u64 *visits = bpf_map_lookup_elem(&per_cpu, &(__u32){ 1 });

	if (visits)
		++*visits;
	exchange.results[1] = bpf_jiffies64();
	exchange.results[2] = bpf_ktime_get_ns();
	exchange.results[3] = bpf_ktime_get_boot_ns();
	exchange.results[4] = bpf_ktime_get_tai_ns();
	return XDP_PASS;
}

/* Counts wrong times, and ticks. The two clocks are one until the machine is suspended. */
SEC("xdp")
int watch_clock(struct xdp_md *context)
{
	__u64 before = bpf_ktime_get_boot_ns(), ours = bpf_ktime_get_ns();

	exchange.results[0] += ours < before || ours > bpf_ktime_get_boot_ns();
	exchange.results[1] += exchange.results[2] != bpf_jiffies64();
	exchange.results[2] = bpf_jiffies64();
	return XDP_PASS;
}

/* It leaves the maps empty, as it found them. */
SEC("xdp")
int operate(struct xdp_md *context)
{
	__u64 *result = exchange.results, value = 0x1122334455667788;
	__u32 key = 1;

	*result++ = bpf_map_update_elem(&table, &key, &value, BPF_EXIST);
	*result++ = bpf_map_update_elem(&table, &key, &value, 1ULL << 32);
	*result++ = bpf_map_update_elem(&table, &key, &value, BPF_NOEXIST);
	*result++ = bpf_map_delete_elem(&table, &key);
	*result++ = bpf_map_delete_elem(&table, &key);
	*result++ = bpf_map_pop_elem(&queue, &value);
	value = 0x8877665544332211;
	*result++ = bpf_map_push_elem(&queue, &value, BPF_NOEXIST);
	*result++ = bpf_map_push_elem(&queue, &value, 0);
	value = 1;
	*result++ = bpf_map_peek_elem(&queue, &value);
	*result++ = value;
	value = 2;
	*result++ = bpf_map_pop_elem(&queue, &value);
	*result++ = value;
	*result++ = !!bpf_map_lookup_percpu_elem(&per_cpu, &key, 0);
	*result++ = !!bpf_map_lookup_percpu_elem(&per_cpu, &key, -1);
	*result++ = bpf_redirect_map(&by_index, 1, XDP_TX);
	return XDP_PASS;
}

SEC("xdp")
int count_locked(struct xdp_md *context)
{
	struct guarded *guarded = bpf_map_lookup_elem(&locked, &(__u32){ 0 });
	__u32 count;

	if (!guarded)
		return XDP_ABORTED;
	bpf_spin_lock(&guarded->lock);
	count = ++guarded->count;
	bpf_spin_unlock(&guarded->lock);
	exchange.results[0] = count;
	return XDP_PASS;
}

SEC("xdp")
int xdp_redirect(struct xdp_md *context)
{
	return bpf_redirect(exchange.destination, exchange.flags);
}

SEC("xdp")
int map_redirect(struct xdp_md *context)
{
	return bpf_redirect_map(&devices, exchange.destination, exchange.flags);
}

SEC("tc")
int tc_redirect(struct __sk_buff *skb)
{
	return bpf_redirect(exchange.destination, exchange.flags);
}

char _license[] SEC("license") = "GPL";
