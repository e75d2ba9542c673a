// SPDX-License-Identifier: GPL-2.0
/* Chains of calls with small frames, whose sizes the compiler cannot easily tell. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

struct cursor {
	__u8 *position, *end;
};

/* Three frames and 16 bytes. Returns 1, plus the packet's first byte, plus the helper's result. */
#define THREE_FRAMES(name, call)						\
static __noinline int name##_leaf(struct xdp_md *context, struct cursor *cursor) \
{										\
	int result = call;							\
										\
	return cursor->position + 1 <= cursor->end ? *cursor->position + result : 0; \
}										\
										\
static __noinline int name##_middle(struct xdp_md *context, struct cursor *cursor) \
{										\
	return name##_leaf(context, cursor) + 1;				\
}										\
										\
SEC("xdp") int name(struct xdp_md *context)					\
{										\
	struct cursor cursor = {						\
		(void *)(long)context->data, (void *)(long)context->data_end	\
	};									\
										\
	return name##_middle(context, &cursor) & 0xff;				\
}

/* The second helper is given a pointer, and the first none. */
THREE_FRAMES(known_helper, bpf_get_numa_node_id())
THREE_FRAMES(other_helper, bpf_xdp_get_buff_len(context))

/* Fills an array from its end, through a pointer in memory. Gives inner + words * value. */
#define WALK_DOWN(words, inner) ({			\
	__u32 array[words], *cursor = array + (words);	\
	__u32 i, sum;					\
							\
	asm volatile("" : : "r"(&cursor) : "memory");	\
	_Pragma("nounroll")				\
	for (i = 0; i < (words); i++) {			\
		*--cursor = value;			\
		asm volatile("" : : : "memory");	\
	}						\
	sum = inner;					\
	for (i = 0; i < (words); i++)			\
		sum += array[i];			\
	sum;						\
})

static __noinline __u32 fourth(__u32 value)
{
	return WALK_DOWN(30, 0);
}

static __noinline __u32 third(__u32 value)
{
	return WALK_DOWN(6, fourth(value + 1));
}

static __noinline __u32 second(__u32 value)
{
	return WALK_DOWN(22, third(value + 1));
}

static __noinline __u32 first(__u32 value)
{
	return WALK_DOWN(12, second(value + 1));
}

SEC("xdp")
int walk_down(struct xdp_md *context)
{
	return first(bpf_xdp_get_buff_len(context)) & 0xffff;
}

char _license[] SEC("license") = "GPL";
