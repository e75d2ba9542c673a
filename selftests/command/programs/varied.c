// SPDX-License-Identifier: GPL-2.0
/* Ordinary C that makes clang use each kind of section, symbol and relocation. */
#include "handlers.h"

struct rule {
	u8 first, last;
	u16 weight;
	char name[6];
};

const struct rule rules[] = {
	{ 0, 31, 300, "low" }, { 32, 126, 7, "text" }, { 128, 255, 9, "high" },
};

/* Only another function uses this, and it lies in the same section. */
const char *const unused_pointers[] = { "yes", "no" };

static const u64 primes[4] = { 2, 3, 0x100000005, 7 };

HANDLER(tables)
{
	u64 sum = primes[p[0] & 3] + "0123456789abcdef"[p[1] & 15];

	for (const struct rule *rule = rules; rule < rules + 3; rule++)
		if (p[2] >= rule->first && p[2] <= rule->last)
			sum += rule->weight + rule->name[p[3] & 3];
	return sum;
}

HANDLER(initialisers)
{
	u16 steps[] = { 1, 10, 100, 1000, 10000, 5, 50, 500 };
	struct rule rule = { 1, 2, 3, "abcde" };
	char word[] = "mutable";

	steps[p[0] & 7] += p[1];
	word[p[2] & 7] ^= 1;
	rule.name[p[3] % 6] = 'z';
	return steps[p[4] & 7] + word[p[5] & 7] + rule.name[p[6] % 6];
}

/* clang turns this into a table of values. */
HANDLER(switch_of_values)
{
	switch (p[0] & 7) {
	case 0:
		return 17;
	case 1:
		return 400;
	case 2:
		return 3;
	case 4:
		return 0x500000000;
	case 5:
		return 29;
	default:
		return 1;
	}
}

/* With assertions off, clang leaves paths that run off the end of a function. */
OUTLINE u32 length_of(u32 kind, const u8 *p)
{
	if (kind == 0)
		return p[1];
	if (kind == 1)
		return p[2] * 2;
	if (kind == 2)
		return p[3] + 5;
	__builtin_unreachable();
}

OUTLINE __attribute__((__noreturn__)) void never_returns(const u8 *p)
{
	for (;;)
		(void)*(const volatile u8 *)p;
}

HANDLER(unreachable)
{
	if (size < MIN_SIZE)
		never_returns(p);
	return length_of(p[0] % 3, p);
}

OUTLINE void swap_ends(u8 *bytes, u32 count)
{
	u8 first = bytes[0];

	bytes[0] = bytes[count - 1];
	bytes[count - 1] = first;
}

OUTLINE s64 five(s8 a, s16 b, s32 c, s64 d, _Bool e)
{
	return e ? a * b + c : d - a;
}

HANDLER(calls)
{
	u8 copy[8];

	__builtin_memcpy(copy, p + 3, sizeof(copy));
	swap_ends(copy, 1 + (p[0] & 7));
	swap_ends(p, 9);
	return five(copy[0], p[0] << 7, -p[1], size << 33, p[2] & 1) + copy[7];
}

/* clang 22 makes calls of the C library out of these loops. */
HANDLER(string_lengths)
{
	u32 wide[4] = { p[0] & 1, p[1] & 2, p[2] & 4 };
	u64 bytes = 0, words = 0;

	p[8 + (p[3] & 15)] = 0;
	while (p[bytes])
		bytes++;
	while (wide[words])
		words++;
	return bytes << 8 | words;
}

#ifdef __bpf__
/* As libbpf declared its helpers before version 1.3. */
static u32 (*processor_id)(void) = (void *)8;
#else
#define processor_id() 0
#endif

HANDLER(helper)
{
	return processor_id() < 4096;
}

HANDLER(bits)
{
	struct { u32 low : 3, middle : 11; s32 high : 7; } fields = { p[0], p[1] * 9, (s8)p[2] >> 1 };
	u64 value = (u64)p[3] << 40 | p[4] << 16 | p[5] | 1;

	return fields.low + fields.middle + fields.high + __builtin_popcountll(value) +
	       __builtin_bswap64(value) + __builtin_bswap16(value) + value / (p[6] + 1) +
	       value % 1000003;
}
