// SPDX-License-Identifier: GPL-2.0
/* Programs to attach tracers and extensions to. Like libxdp's dispatcher, one has an empty slot. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} next SEC(".maps");

__u32 rounds;

__noinline int slot(struct xdp_md *context)
{
	int verdict = XDP_PASS;

	/* Or clang would leave the call out. */
	asm volatile("" : "+r" (verdict));
	return context ? verdict : XDP_ABORTED;
}

SEC("xdp")
int dispatcher(struct xdp_md *context)
{
	return slot(context);
}

SEC("xdp")
int alone(struct xdp_md *context)
{
	return XDP_PASS;
}

SEC("xdp")
int caller(struct xdp_md *context)
{
	bpf_tail_call(context, &next, 0);
	return XDP_ABORTED;
}

/* Not every kernel takes a program with both kinds of call. */
SEC("?xdp")
int repeater(struct xdp_md *context)
{
	int verdict = slot(context);

	rounds++;
	bpf_tail_call(context, &next, 0);
	return verdict;
}

char _license[] SEC("license") = "GPL";
