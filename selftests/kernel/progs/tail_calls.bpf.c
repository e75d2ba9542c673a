// SPDX-License-Identifier: GPL-2.0
/* Three stages that make the tail calls which the packet asks for, each in its own way. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

#include "tail_calls.h"

#ifndef ATTEMPT
#define ATTEMPT static __always_inline
#endif

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, SLOTS);
	__type(key, __u32);
	__type(value, __u32);
} even SEC(".maps"), odd SEC(".maps");

/* Without volatile, clang merges these loads and then extends them, which the verifier refuses. */
#define pointer_in(context, field)	((void *)(long)*(volatile __u32 *)&(context)->field)
#define fits(context, pointer)		((void *)((pointer) + 1) <= pointer_in(context, data_end))

static __always_inline struct script *script_of(struct xdp_md *context)
{
	struct script *script = pointer_in(context, data);

	return fits(context, script) ? script : NULL;
}

static __always_inline __u32 next_key(struct xdp_md *context)
{
	struct script *script = script_of(context);
	__u8 *key;

	if (!script)
		return BAD_KEY;
	key = &script->keys[script->keys_used++ % SCRIPT_KEYS];
	return fits(context, key) ? *key : BAD_KEY;
}

/* Hides from clang that a subprogram has only one result of its own. */
static __always_inline int failure(void)
{
	int result = 1;

	asm volatile("" : "+r"(result));
	return result;
}

ATTEMPT int by_variable_key(struct xdp_md *context)
{
	bpf_tail_call(context, &even, next_key(context));
	return failure();
}

ATTEMPT int by_variable_map(struct xdp_md *context)
{
	__u32 key = next_key(context);
	void *map = key & 1 ? (void *)&odd : &even;

	asm volatile("" : "+r"(map));
	bpf_tail_call(context, map, key);
	return failure();
}

ATTEMPT int by_constants(struct xdp_md *context)
{
	__u32 key = next_key(context);

	if (key == 0)
		bpf_tail_call_static(context, &even, 0);
	else if (key == 1)
		bpf_tail_call_static(context, &even, 1);
	else if (key == 2)
		bpf_tail_call_static(context, &even, 2);
	else if (key == EMPTY_KEY)
		bpf_tail_call_static(context, &even, EMPTY_KEY);
	else
		bpf_tail_call_static(context, &even, BAD_KEY);
	return failure();
}

static __always_inline void note_visit(struct xdp_md *context, __u8 stage)
{
	struct script *script = script_of(context);
	volatile __u8 local = 0;
	__u32 depth = (long)context - (long)&local;
	struct visit *visit;

	if (!script)
		return;
	visit = &script->visits[script->visit_count++ % MAX_VISITS];
	if (fits(context, visit))
		*visit = (struct visit){ stage, depth, depth >> 8 };
}

static __always_inline void add_result(struct xdp_md *context, int result)
{
	struct script *script = script_of(context);

	if (script)
		script->results += result;
}

#define STAGE(number, attempt)					\
	SEC("xdp")						\
	int stage##number(struct xdp_md *context)		\
	{							\
		note_visit(context, number);			\
		for (int i = 0; i < ATTEMPTS; i++)		\
			add_result(context, attempt(context));	\
		return FIRST_RESULT + number;			\
	}

STAGE(0, by_variable_key)
STAGE(1, by_variable_map)
STAGE(2, by_constants)

/* A target that makes no tail call itself. */
SEC("xdp")
int last(struct xdp_md *context)
{
	note_visit(context, STAGES);
	return FIRST_RESULT + STAGES;
}

char _license[] SEC("license") = "GPL";
