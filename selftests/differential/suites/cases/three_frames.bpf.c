// SPDX-License-Identifier: GPL-2.0
/* Three frames, with 16 bytes of stack in all. The two programs differ only in their helper. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

struct cursor {
	__u8 *at, *end;
};

#define PROGRAM(name, helper)								\
static __noinline int name##_leaf(struct xdp_md *context, struct cursor *cursor)	\
{											\
	int number = (helper);								\
											\
	return cursor->at + 1 <= cursor->end ? *cursor->at + number : 0;		\
}											\
											\
static __noinline int name##_middle(struct xdp_md *context, struct cursor *cursor)	\
{											\
	return name##_leaf(context, cursor) + 1;					\
}											\
											\
SEC("xdp") int name(struct xdp_md *context)						\
{											\
	struct cursor cursor = {							\
		(void *)(long)context->data, (void *)(long)context->data_end		\
	};										\
											\
	return name##_middle(context, &cursor) & 2;					\
}

/* Both give 64 in the test. */
PROGRAM(known_helper, (bpf_get_smp_processor_id() >> 16) + 64)
PROGRAM(other_helper, bpf_xdp_get_buff_len(context))

char _license[] SEC("license") = "GPL";
