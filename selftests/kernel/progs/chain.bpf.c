// SPDX-License-Identifier: GPL-2.0
/* Programs that every kernel JIT gets right, for tests of what surrounds a boosted one. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} next SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} runs SEC(".maps");

/* Not on the stack, for which the ARM JIT may leave no room after a tail call. */
__u32 zero;

SEC("xdp")
int caller(struct xdp_md *context)
{
	bpf_tail_call(context, &next, 0);
	return XDP_ABORTED;
}

/* Counts its runs, and passes a packet if its length is odd. */
SEC("xdp")
int counter(struct xdp_md *context)
{
	__u32 *count = bpf_map_lookup_elem(&runs, &zero);

	if (!count)
		return XDP_ABORTED;
	++*count;
	return bpf_xdp_get_buff_len(context) & 1 ? XDP_PASS : XDP_DROP;
}

SEC("syscall")
int other_type(void *context)
{
	return 0;
}

char _license[] SEC("license") = "GPL";
