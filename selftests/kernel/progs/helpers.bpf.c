// SPDX-License-Identifier: GPL-2.0
/* Programs of each type that boost takes, using many maps and helpers. All are repeatable. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

#define MAP(name, kind, key_type, value_type, entries, flags)	\
struct {							\
	__uint(type, BPF_MAP_TYPE_##kind);			\
	__uint(max_entries, entries);				\
	__uint(map_flags, flags);				\
	__type(key, key_type);					\
	__type(value, value_type);				\
} name SEC(".maps")

#define HEADERS	34

struct flow {
	__u64 packets, bytes;
	__u32 marks;
};

struct prefix {
	__u32 length;
	__u8 address[4];
};

MAP(flows, HASH, __u64, struct flow, 256, 0);
MAP(recent, LRU_HASH, __u32, __u32, 1024, 0);
MAP(prefixes, LPM_TRIE, struct prefix, __u32, 256, BPF_F_NO_PREALLOC);
MAP(classes, ARRAY, __u32, struct flow, 5, 0);
MAP(per_cpu, PERCPU_ARRAY, __u32, __u64, 3, 0);

/* Weak, so that clang leaves the loads of this frozen data for us to fold. */
__weak const __u64 divisor = 0x100000007ULL;
__weak const __u16 salt = 0x8123;
__weak const __u8 weights[8] = { 3, 1, 4, 1, 5, 9, 2, 6 };
__u64 total = 7;

static __noinline __u64 mix(const __u8 *bytes, __u64 seed)
{
	for (int i = 0; i < 8; i++)
		seed = (seed ^ bytes[i]) * 0x100000001b3ULL;
	return seed;
}

static __noinline void account(struct flow *flow, __u32 size)
{
	__sync_fetch_and_add(&flow->packets, 1);
	__sync_fetch_and_add(&flow->bytes, size);
	__sync_fetch_and_or(&flow->marks, 1U << size % 32);
}

/* Atomics, calls and 64-bit division: the kernel interprets this on most boards. */
SEC("xdp")
int track_flows(struct xdp_md *context)
{
	__u8 *data = (void *)(long)context->data, *end = (void *)(long)context->data_end;
	struct flow fresh = {}, *flow;
	__u32 class;
	__u64 key;

	if (data + HEADERS > end)
		return XDP_DROP;
	key = mix(data + 26, salt) % divisor % 16;
	bpf_map_update_elem(&flows, &key, &fresh, BPF_NOEXIST);
	flow = bpf_map_lookup_elem(&flows, &key);
	if (!flow)
		return XDP_ABORTED;
	account(flow, end - data);
	if (flow->packets % 5 == 0)
		bpf_map_delete_elem(&flows, &key);

	class = data[23] % 7;
	flow = bpf_map_lookup_elem(&classes, &class);
	if (flow)
		account(flow, weights[data[14] % 8]);
	return flow ? XDP_PASS : XDP_TX;
}

SEC("xdp")
int route(struct xdp_md *context)
{
	struct prefix prefix = { 32 };
	__u32 slot, *hits;
	__u64 *count;

	if (bpf_xdp_load_bytes(context, 30, prefix.address, sizeof(prefix.address)))
		return XDP_DROP;
	slot = prefix.address[3] % 4;
	count = bpf_map_lookup_elem(&per_cpu, &slot);
	if (count)
		*count += divisor;
	total += salt + bpf_get_numa_node_id();

	hits = bpf_map_lookup_elem(&prefixes, &prefix);
	if (!hits) {
		prefix.length = 2;
		return bpf_map_update_elem(&prefixes, &prefix, &slot, BPF_ANY) ? XDP_ABORTED :
										 XDP_PASS;
	}
	++*hits;
	if (!bpf_map_lookup_elem(&recent, hits))
		bpf_map_update_elem(&recent, hits, &slot, BPF_ANY);
	if (bpf_xdp_adjust_head(context, -4) || bpf_xdp_store_bytes(context, 0, hits, 4))
		return XDP_ABORTED;
	return bpf_ktime_get_ns() ? XDP_TX : XDP_ABORTED;
}

/* The helper finds the address only through a pointer in its array of values. */
SEC("xdp")
int print_address(struct xdp_md *context)
{
	__u8 *data = (void *)(long)context->data, *end = (void *)(long)context->data_end;
	static const char format[] = "%pI4";
	struct {
		__u8 address[4];
		__u64 values[1];
		char text[16];
	} local = { .values = { (long)local.address } };

	if (data + HEADERS > end)
		return XDP_DROP;
	__builtin_memcpy(local.address, data + 26, sizeof(local.address));
	bpf_snprintf(local.text, sizeof(local.text), format, local.values, sizeof(local.values));
	__builtin_memcpy(data, local.text, sizeof(local.text));
	return XDP_PASS;
}

static __noinline int is_own_local(const __u64 *pointer)
{
	__u64 local = *pointer, *own = &local;

	/* Or clang would answer for us. */
	barrier_var(own);
	return own == pointer ? XDP_ABORTED : *own & 1 ? XDP_PASS : XDP_TX;
}

/* Neither local needs to be in memory, but their addresses must still differ. */
SEC("xdp")
int compare_locals(struct xdp_md *context)
{
	__u64 local = context->data_end - context->data, *own = &local;

	barrier_var(own);
	return is_own_local(own);
}

static __always_inline int rewrite(struct __sk_buff *skb)
{
	__u32 addresses[2], swapped[2];
	__u8 *data, *end;
	__s64 sum;

	if (bpf_skb_load_bytes(skb, 26, addresses, sizeof(addresses)) < 0)
		return 2;
	swapped[0] = addresses[1] + skb->len;
	swapped[1] = ~addresses[0];
	sum = bpf_csum_diff(addresses, sizeof(addresses), swapped, sizeof(swapped), 0);
	bpf_skb_store_bytes(skb, 26, swapped, sizeof(swapped), 0);
	bpf_l3_csum_replace(skb, 24, 0, sum, 0);
	total += bpf_l4_csum_replace(skb, 50, addresses[0], swapped[0], BPF_F_PSEUDO_HDR | 4);
	if (skb->len % 3 == 0 && bpf_skb_change_tail(skb, skb->len + 5, 0))
		return 1;

	data = (void *)(long)skb->data;
	end = (void *)(long)skb->data_end;
	if (data + HEADERS > end)
		return 2;
	data[22]--;
	return 0;
}

SEC("tc")
int as_classifier(struct __sk_buff *skb)
{
	return rewrite(skb);
}

SEC("action")
int as_action(struct __sk_buff *skb)
{
	return rewrite(skb);
}

unsigned long long load_half(void *skb, unsigned long long offset) asm("llvm.bpf.load.half");

SEC("socket")
int socket_filter(struct __sk_buff *skb)
{
	__u8 bytes[8];

	if (bpf_skb_load_bytes(skb, 4, bytes, sizeof(bytes)))
		return 1;
	return load_half(skb, 20 + bytes[5] % 16) + bytes[0] + skb->len;
}

char _license[] SEC("license") = "GPL";
