// SPDX-License-Identifier: GPL-2.0
/* Each packet starts a timer, which goes on firing. Other callbacks run meanwhile. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

#include "callbacks.h"

#define CLOCK_MONOTONIC	1
#define PERIOD_NS	10000000

struct element {
	struct bpf_timer timer;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, ELEMENTS);
	__type(key, __u32);
	__type(value, struct element);
} timers SEC(".maps");

static long count_one(__u32 index, __u32 *count)
{
	++*count;
	return 0;
}

static long count_element(void *map, __u32 *key, struct element *element, __u32 *count)
{
	++*count;
	return 0;
}

static __always_inline void check_iterations(void)
{
	__u32 count = 0;

	bpf_for_each_map_elem(&timers, count_element, &count, 0);
	bpf_loop(3, count_one, &count, io.flags);
	if (count != ELEMENTS + 3)
		__sync_fetch_and_add(&io.errors, 1);
}

static int fire(void *map, __u32 *key, struct element *element)
{
	USE_R5();
	__sync_fetch_and_add(&io.sum, 1);
	bpf_timer_start(&element->timer, PERIOD_NS, 0);
	return 0;
}

SEC("xdp")
int start_timer(struct xdp_md *context)
{
	__u32 key = io.runs % ELEMENTS;
	struct element *element;

	USE_R5();
	element = bpf_map_lookup_elem(&timers, &key);
	if (!element)
		return XDP_ABORTED;
	check_iterations();
	io.result = bpf_timer_init(&element->timer, &timers, CLOCK_MONOTONIC);
	/* These fail only if the test has just replaced the element. */
	if (!bpf_timer_set_callback(&element->timer, fire))
		bpf_timer_start(&element->timer, PERIOD_NS / 10, 0);
	__sync_fetch_and_add(&io.runs, 1);
	return XDP_DROP;
}
