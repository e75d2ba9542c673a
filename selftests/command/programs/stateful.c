// SPDX-License-Identifier: GPL-2.0
/* Handlers whose results depend on the inputs before, through each kind of variable. */
#include "handlers.h"

u64 total;
u32 seed = 12345;
s8 drift = -3;
static u16 histogram[16];

HANDLER(scalars)
{
	static u8 calls = 250;

	total += size << 28;
	seed = seed * 1103515245 + p[0];
	drift += p[1];
	return total ^ seed ^ drift ^ (u64)calls++ << 56 ^ ++histogram[p[2] % 16];
}

static struct ring {
	u32 head;
	u8 bytes[13];
} ring = { 11, "first values" };

HANDLER(index_in_a_variable)
{
	u8 old = ring.bytes[ring.head];

	ring.bytes[ring.head] = p[0];
	ring.head = (ring.head + p[1]) % sizeof(ring.bytes);
	return old;
}

u32 own_section __attribute__((__section__(".data.own"))) = 7;
u32 wide_apart[4] __attribute__((__aligned__(256)));

HANDLER(named_sections)
{
	volatile unsigned long address = (unsigned long)wide_apart;

	own_section += p[0];
	wide_apart[p[1] & 3] += own_section;
	return wide_apart[p[2] & 3] + ((u64)(address & 255) << 32);
}

static struct node {
	struct node *next;
	const char *name;
	u32 visits;
} nodes[3] = { { &nodes[2], "first" }, { &nodes[0], "second" }, { &nodes[1], "third" } };
struct node *cursor = &nodes[1];

HANDLER(linked_list)
{
	for (int i = p[0] & 3; i; i--)
		cursor = cursor->next;
	return ++cursor->visits << 8 | cursor->name[p[1] & 3];
}

u32 evens, odds;
static u32 *const counters[2] = { &evens, &odds };
static const char *const words[4] = { "zero", "one", "two", "three" };

HANDLER(constant_pointers)
{
	return ++*counters[p[0] & 1] << 8 | words[p[1] & 3][p[2] % 3];
}

struct __attribute__((__packed__)) {
	u8 tag;
	u32 *counter;
	u64 sum;
} packed = { 1, &odds, 1ULL << 40 };

HANDLER(packed_pointer)
{
	packed.sum += *packed.counter += p[0];
	return packed.sum + packed.tag++;
}

/* Some boards lack these for 64 bits, and the native code has only one thread. */
#ifndef __bpf__
#define __sync_lock_test_and_set(p, new)	({ u64 was = *(p); *(p) = (new); was; })
#define __sync_fetch_and_add(p, amount)		__sync_lock_test_and_set(p, was + (amount))
#define __sync_val_compare_and_swap(p, old, new) \
	__sync_lock_test_and_set(p, was == (old) ? (new) : was)
#endif

u64 shared[2] = { 0xfffffff0, 5 };

OUTLINE u64 exchange(u64 *where, u64 value)
{
	return __sync_lock_test_and_set(where, value);
}

HANDLER(atomics)
{
	u64 seen = shared[1] + (p[1] & 1);

	__sync_fetch_and_add(&shared[0], p[0]);
	seen = __sync_val_compare_and_swap(&shared[1], seen, seen * 3 + p[2]);
	return seen ^ exchange(&shared[p[3] & 1], shared[0] << 1);
}
