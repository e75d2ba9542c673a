// SPDX-License-Identifier: GPL-2.0
/* Both ends of a tail call, with small and large frames. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

#define SMALL	2
#define LARGE	64

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} next SEC(".maps");

/* Returns the packet's length, by way of the stack and across a call. */
static __always_inline __u32 use_frame(struct xdp_md *context, __u32 *frame, __u32 words)
{
	__u32 length = bpf_xdp_get_buff_len(context), sum = 0;

	for (__u32 i = 0; i < words; i++)
		frame[i] = length;
	asm volatile("" : : "r"(frame) : "memory");
	bpf_get_prandom_u32();
	for (__u32 i = 0; i < words; i++)
		sum += frame[i];
	return sum / words;
}

SEC("xdp")
int small_caller(struct xdp_md *context)
{
	__u32 frame[SMALL];

	use_frame(context, frame, SMALL);
	bpf_tail_call(context, &next, 0);
	return 0;
}

SEC("xdp")
int small_target(struct xdp_md *context)
{
	__u32 frame[SMALL];

	return use_frame(context, frame, SMALL);
}

SEC("xdp")
int large_caller(struct xdp_md *context)
{
	__u32 frame[LARGE];

	use_frame(context, frame, LARGE);
	bpf_tail_call(context, &next, 0);
	return 0;
}

SEC("xdp")
int large_target(struct xdp_md *context)
{
	__u32 frame[LARGE];

	return use_frame(context, frame, LARGE);
}

char _license[] SEC("license") = "GPL";
