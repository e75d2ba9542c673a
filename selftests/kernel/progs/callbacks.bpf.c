// SPDX-License-Identifier: GPL-2.0
/* Programs whose callbacks run before the helper returns. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

#include "callbacks.h"

MAP(array, BPF_MAP_TYPE_ARRAY, __u32);
MAP(hash, BPF_MAP_TYPE_HASH, __u32);

struct {
	__uint(type, BPF_MAP_TYPE_USER_RINGBUF);
	__uint(max_entries, 1 << 16);
} ring SEC(".maps");

static long add_index(__u32 index, __u32 *sum)
{
	*sum += index + 1;
	return index == io.last;
}

static long add_square(__u32 index, __u32 *sum)
{
	*sum += index * index;
	return index == io.last;
}

#define SUMMING(name, call)			\
SEC("tc") int name(struct __sk_buff *skb)	\
{						\
	__u32 sum = 0;				\
						\
	USE_R5();				\
	io.result = call;			\
	io.sum = sum;				\
	return 0;				\
}

/* The verifier makes a loop of the first alone. */
SUMMING(plain_loop, bpf_loop(io.count, add_index, &sum, 0))
SUMMING(loop_with_flags, bpf_loop(io.count, add_index, &sum, io.flags))
SUMMING(loop_with_choice, bpf_loop(io.count, io.count % 2 ? add_square : add_index, &sum, 0))

static __noinline long repeat(void *callback, __u32 *sum)
{
	USE_R5();
	return bpf_loop(io.count, callback, sum, 0);
}

SUMMING(loop_in_function, repeat(add_index, &sum) + repeat(add_square, &sum))

#define NESTING(name, inner)				\
static long name(__u32 index, __u32 *sum)		\
{							\
	USE_R5();					\
	bpf_loop(2, inner, sum, io.flags);		\
	return 0;					\
}

static long add_one(__u32 index, __u32 *sum)
{
	++*sum;
	return 0;
}

NESTING(add_two, add_one)
NESTING(add_four, add_two)
NESTING(add_eight, add_four)
SUMMING(nested_loops, bpf_loop(2, add_four, &sum, io.flags))
SUMMING(deepest_loops, bpf_loop(2, add_eight, &sum, io.flags))

static long add_element(void *map, __u32 *key, __u32 *value, __u32 *sum)
{
	*sum += *key * *value;
	++*value;
	return *key == io.last;
}

SUMMING(each_of_array, bpf_for_each_map_elem(&array, add_element, &sum, io.flags))
SUMMING(each_of_hash, bpf_for_each_map_elem(&hash, add_element, &sum, io.flags))

static long add_all(void *map, __u32 *key, __u32 *value, __u32 *sum)
{
	USE_R5();
	bpf_for_each_map_elem(&hash, add_element, sum, 0);
	bpf_loop(*key, add_one, sum, io.flags);
	return 0;
}

SUMMING(each_of_each, bpf_for_each_map_elem(&array, add_all, &sum, 0))

static long delete_odd(void *map, __u32 *key, __u32 *value, __u32 *sum)
{
	USE_R5();
	if (*key % 2)
		*sum += !bpf_map_delete_elem(map, key);
	return 0;
}

SUMMING(delete_some, bpf_for_each_map_elem(&hash, delete_odd, &sum, 0))

static long add_sample(struct bpf_dynptr *sample, __u32 *sum)
{
	__u32 value = 0;

	USE_R5();
	bpf_dynptr_read(&value, sizeof(value), sample, 0, 0);
	*sum += value;
	return 0;
}

SUMMING(drain, bpf_user_ringbuf_drain(&ring, add_sample, &sum, 0))

struct reach {
	__u64 below;
	__u32 *elsewhere;
	struct __sk_buff *skb;
};

/* It is given the last member, and changes all that it can reach from there. */
static long reach_back(void *map, __u32 *key, __u32 *value, struct __sk_buff **member)
{
	struct reach *reach = (void *)member - __builtin_offsetof(struct reach, skb);

	USE_R5();
	reach->below += 100;
	*reach->elsewhere += 10000;
	bpf_skb_change_tail(reach->skb, io.count, 0);
	return 1;
}

static __always_inline __u32 linear_length(const struct __sk_buff *skb)
{
	__u64 length = (long)skb->data_end - (long)skb->data;

	/* The verifier allows no other arithmetic on the pointers. */
	asm volatile("" : "+r"(length));
	return length;
}

/* The sum is 10,203, and the result is how much the packet has grown. */
SEC("tc")
int reach_through_context(struct __sk_buff *skb)
{
	__u32 elsewhere = 100, before = linear_length(skb);
	struct reach reach = { 3, &elsewhere, skb };

	USE_R5();
	bpf_for_each_map_elem(&array, reach_back, &reach.skb, 0);
	io.sum = reach.below + elsewhere;
	io.result = linear_length(skb) - before;
	return 0;
}
