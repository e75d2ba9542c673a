// SPDX-License-Identifier: GPL-2.0
/* Switches and computed gotos, of which clang 22 makes indirect jumps at -mcpu=v4. */
#include "handlers.h"

/* clang makes a table from 13 cases on. */
#define CASES4(n, step, x) \
	case (n): \
		sum += p[x] + (x); \
		break; \
	case (n) + (step): \
		sum ^= p[(x) + 1] << 3; \
		break; \
	case (n) + 2 * (step): \
		sum = sum * ((x) + 3) + 1; \
		break; \
	case (n) + 3 * (step): \
		sum -= p[(x) + 2] | (x); \
		break
#define CASES16(n, step) \
	CASES4(n, step, 4); \
	CASES4((n) + 4 * (step), step, 9); \
	CASES4((n) + 8 * (step), step, 15); \
	CASES4((n) + 12 * (step), step, 22)

HANDLER(dense)
{
	u64 sum = size;

	if (size < MIN_SIZE)
		return 0;
	switch (p[0] & 31) {
	CASES16(0, 1);
	default:
		return 999;
	}
	return sum;
}

HANDLER(gaps_and_signs)
{
	u64 sum = 5;

	switch ((s8)p[0] / 4) {
	CASES16(-15, 2);
	}
	switch ((p[1] & 31) + 0x123456789aULL) {
	CASES16(0x12345678a0ULL, 1);
	}
	return sum;
}

HANDLER(nested)
{
	u64 sum = 1;

	switch (p[0] % 18) {
	CASES16(0, 1);
	case 16:
		switch (p[1] % 20) {
		CASES16(2, 1);
		}
		return sum << 8;
	}
	return sum;
}

HANDLER(in_loops)
{
	u64 sum = 0;

	for (u32 i = 0; i < size; i++) {
		switch (p[i] & 15) {
		CASES16(0, 1);
		default:
			__builtin_unreachable();
		}
		switch (sum % 19) {
		CASES16(1, 1);
		}
	}
	return sum;
}

/* The table has no default, but some of its entries are unreachable. */
HANDLER(unreachable_cases)
{
	u64 sum = 0;

	switch ((p[0] & 15) * (p[1] > 127 ? 2 : 0)) {
	CASES16(0, 2);
	default:
		__builtin_unreachable();
	}
	return sum;
}

OUTLINE u64 step(const u8 *p, u64 sum, u32 kind)
{
	switch (kind) {
	CASES16(3, 1);
	}
	return sum;
}

static const u8 weights[5] = { 3, 1, 4, 1, 5 };

OUTLINE u64 weigh(u32 kind)
{
	return weights[kind % 5];
}

/* A threaded interpreter, whose table shares a section with a callee's. */
HANDLER(threaded)
{
	static const void *const next[] = { &&add, &&triple, &&flip, &&stop, &&add };
	u64 sum = 0, i = 0;

	goto *next[p[i++] % 3];
add:
	sum += weigh(p[i]);
	goto *next[++i < size - 1 ? p[i] % 5 : 3];
triple:
	sum *= 3;
	goto *next[++i < size - 1 ? p[i] & 3 : 3];
flip:
	sum = ~sum;
	goto *next[++i < size - 1 ? p[i] % 3 : 3];
stop:
	return sum + i;
}

/* Without optimisation, this table lies in writable data. */
HANDLER(plain_table)
{
	static void *next[8] = { [1] = &&one, [2] = &&two, [6] = &&one };
	u32 kind = p[0] & 7;

	if (!next[kind])
		return 100 + kind;
	goto *next[kind];
one:
	return p[1];
two:
	return p[2] * 7;
}

HANDLER(table_of_structs)
{
	static const struct { u64 weight; void *label; } rows[] = {
		{ 8, &&small }, { 16, &&large }, { 24, &&small },
	};
	u32 kind = p[0] % 3;

	goto *rows[kind].label;
small:
	return rows[kind].weight + p[1];
large:
	return rows[kind].weight * p[2];
}

/* A label from a local table is used again after the jump to it. */
HANDLER(label_kept)
{
	void *const next[] = { &&add, &&triple, &&flip };
	void *label = next[p[0] % 3];
	u64 sum = 1, i = 0;

	goto *label;
add:
	sum += p[i];
	if (++i < size)
		goto *label;
triple:
	sum *= 3;
	if (++i < size && label != &&flip)
		goto *label;
flip:
	return ~sum;
}

HANDLER(labels_and_switch)
{
	void *state = p[0] & 1 ? &&odd : &&even;
	u64 sum = 0, i = 0;

	switch (p[1] & 31) {
	CASES16(0, 1);
	}
	goto *state;
odd:
	sum = sum * 5 + 1;
	state = ++i == size ? &&done : p[i] & 1 ? &&odd : &&even;
	goto *state;
even:
	sum = step(p, sum, p[i] & 31);
	state = ++i == size ? &&done : p[i] & 2 ? &&odd : &&even;
	goto *state;
done:
	return sum;
}

/* Neither jump can lead back, so a loop in the compiled code would be a false one. */
HANDLER(no_loop)
{
	void *volatile label = p[0] & 1 ? &&odd : &&even;
	u64 sum = 0;

	switch (p[1] & 31) {
	CASES16(0, 1);
	}
	switch (p[2] & 31) {
	CASES16(8, 1);
	}
	goto *label;
odd:
	return sum + 1;
even:
	return sum * 2;
}

#ifdef __bpf__
#pragma clang section text = "handlers"
#endif

HANDLER(in_callees)
{
	u64 sum = step(p, 1, p[0] & 31);

	switch (p[1] & 31) {
	CASES16(0, 1);
	}
	return step(p, sum, p[2] & 31);
}

/* gcc would need a library for the widest of these. */
#ifdef __bpf__
#define acquire(place)		__atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define release(place, value)	__atomic_store_n(&(place), value, __ATOMIC_RELEASE)
#else
#define acquire(place)		(place)
#define release(place, value)	((place) = (value))
#endif

HANDLER(acquire_and_release)
{
	volatile union { u64 wide; u32 word[2]; u16 half[4]; u8 byte[8]; } mixed;

	release(mixed.wide, p[0] * 0x0102030405060708ULL);
	release(mixed.word[p[1] & 1], p[2] * 0x01020304U);
	release(mixed.half[p[3] & 3], p[4] * 0x0102);
	release(p[5], 77);
	return acquire(mixed.wide) + acquire(mixed.word[1]) + acquire(mixed.half[2]) +
	       acquire(mixed.byte[p[6] & 7]) + acquire(p[5 + (p[7] & 1)]);
}
