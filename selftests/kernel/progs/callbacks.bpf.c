// SPDX-License-Identifier: GPL-2.0
/* Programs whose callbacks run before the helper returns. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

#include "callbacks.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, ELEMENTS);
	__type(key, __u32);
	__type(value, __u32);
} array SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, ELEMENTS);
	__type(key, __u32);
	__type(value, __u32);
} hash SEC(".maps");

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

/* Makes a @call that adds to "sum", and leaves both for the test. */
#define SUMMING(call) ({	\
	__u32 sum = 0;		\
				\
	USE_R5();		\
	io.result = call;	\
	io.sum = sum;		\
	0;			\
})

/* Only of this call does the verifier make a loop itself. */
SEC("tc")
int plain_loop(struct __sk_buff *skb)
{
	return SUMMING(bpf_loop(io.count, add_index, &sum, 0));
}

SEC("tc")
int loop_with_flags(struct __sk_buff *skb)
{
	return SUMMING(bpf_loop(io.count, add_index, &sum, io.flags));
}

SEC("tc")
int loop_with_choice(struct __sk_buff *skb)
{
	return SUMMING(bpf_loop(io.count, io.count % 2 ? add_square : add_index, &sum, 0));
}

static __noinline long repeat(void *callback, __u32 *sum)
{
	USE_R5();
	return bpf_loop(io.count, callback, sum, 0);
}

SEC("tc")
int loop_in_function(struct __sk_buff *skb)
{
	return SUMMING(repeat(add_index, &sum) + repeat(add_square, &sum));
}

static long add_one(__u32 index, __u32 *sum)
{
	++*sum;
	return 0;
}

static long add_two(__u32 index, __u32 *sum)
{
	USE_R5();
	bpf_loop(2, add_one, sum, io.flags);
	return 0;
}

static long add_four(__u32 index, __u32 *sum)
{
	USE_R5();
	bpf_loop(2, add_two, sum, io.flags);
	return 0;
}

static long add_eight(__u32 index, __u32 *sum)
{
	USE_R5();
	bpf_loop(2, add_four, sum, io.flags);
	return 0;
}

SEC("tc")
int nested_loops(struct __sk_buff *skb)
{
	return SUMMING(bpf_loop(2, add_four, &sum, io.flags));
}

SEC("tc")
int deepest_loops(struct __sk_buff *skb)
{
	return SUMMING(bpf_loop(2, add_eight, &sum, io.flags));
}

static long add_element(void *map, __u32 *key, __u32 *value, __u32 *sum)
{
	*sum += *key * *value;
	++*value;
	return *key == io.last;
}

SEC("tc")
int each_of_array(struct __sk_buff *skb)
{
	return SUMMING(bpf_for_each_map_elem(&array, add_element, &sum, io.flags));
}

SEC("tc")
int each_of_hash(struct __sk_buff *skb)
{
	return SUMMING(bpf_for_each_map_elem(&hash, add_element, &sum, io.flags));
}

static long add_all(void *map, __u32 *key, __u32 *value, __u32 *sum)
{
	USE_R5();
	bpf_for_each_map_elem(&hash, add_element, sum, 0);
	bpf_loop(*key, add_one, sum, io.flags);
	return 0;
}

SEC("tc")
int each_of_each(struct __sk_buff *skb)
{
	return SUMMING(bpf_for_each_map_elem(&array, add_all, &sum, 0));
}

static long delete_odd(void *map, __u32 *key, __u32 *value, __u32 *sum)
{
	USE_R5();
	if (*key % 2)
		*sum += !bpf_map_delete_elem(map, key);
	return 0;
}

SEC("tc")
int delete_some(struct __sk_buff *skb)
{
	return SUMMING(bpf_for_each_map_elem(&hash, delete_odd, &sum, 0));
}

static long add_sample(struct bpf_dynptr *sample, __u32 *sum)
{
	__u32 value = 0;

	USE_R5();
	bpf_dynptr_read(&value, sizeof(value), sample, 0, 0);
	*sum += value;
	return 0;
}

SEC("tc")
int drain(struct __sk_buff *skb)
{
	return SUMMING(bpf_user_ringbuf_drain(&ring, add_sample, &sum, 0));
}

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
