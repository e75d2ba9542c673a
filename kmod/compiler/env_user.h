/* SPDX-License-Identifier: GPL-2.0 */
/* The few kernel services that the compiler uses, for builds in user space. */
#ifndef PJ_ENV_USER_H
#define PJ_ENV_USER_H

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/bpf.h>
#include <linux/filter.h>
#include <linux/predjit.h>

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef signed char s8;
typedef short s16;
typedef int s32;
typedef long long s64;

#define U16_MAX		0xffff
#define S16_MAX		0x7fff
#define S16_MIN		(-S16_MAX - 1)
#define U32_MAX		0xffffffffU
#define U64_MAX		(~0ULL)
#define S32_MAX		0x7fffffff
#define S32_MIN		(-S32_MAX - 1)
#define S64_MAX		0x7fffffffffffffffLL
#define S64_MIN		(-S64_MAX - 1)

#define __printf(...)		/* the kernel build checks the formats */
#define unlikely(x)	__builtin_expect(!!(x), 0)
#define fallthrough	__attribute__((__fallthrough__))

#define BUILD_BUG_ON(x)	_Static_assert(!(x), #x)
#define BIT(n)		(1UL << (n))
#define BIT_ULL(n)	(1ULL << (n))
#define GENMASK(high, low)	(2 * BIT(high) - BIT(low))
#define ARRAY_SIZE(a)	(sizeof(a) / sizeof((a)[0]))
#define ALIGN(x, a)	(((x) + (a) - 1) & ~((typeof(x))(a) - 1))
#define ALIGN_DOWN(x, a) ((x) & ~((typeof(x))(a) - 1))
#define container_of(p, type, member) ((type *)((char *)(p) - offsetof(type, member)))
#define min(a, b)	({ typeof(a) __l = (a); typeof(b) __r = (b); __l < __r ? __l : __r; })
#define max(a, b)	({ typeof(a) __x = (a); typeof(b) __y = (b); __x > __y ? __x : __y; })
#define min_t(t, a, b)	min((t)(a), (t)(b))
#define max_t(t, a, b)	max((t)(a), (t)(b))
#define swap(a, b)	do { typeof(a) __t = (a); (a) = (b); (b) = __t; } while (0)

#define check_add_overflow	__builtin_add_overflow
#define check_mul_overflow	__builtin_mul_overflow
#define hweight32		__builtin_popcount
#define hweight64		__builtin_popcountll
#define __ffs			__builtin_ctzl
#define __ffs64			__builtin_ctzll
#define swab16			__builtin_bswap16
#define swab32			__builtin_bswap32
#define swab64			__builtin_bswap64

#define PAGE_SHIFT		12
#define GFP_KERNEL		0
#define __GFP_NOWARN		0
#define __GFP_NOFAIL		0
#define __GFP_RETRY_MAYFAIL	0
#define kvzalloc(size, gfp)	((void)(gfp), calloc(1, size))
#define kvfree			free
#define si_mem_available()	LONG_MAX
#define cond_resched()		((void)0)
#define fatal_signal_pending(...) false
#define sort(base, count, size, compare, ...) qsort(base, count, size, compare)

static inline int fls64(u64 x)
{
	return x ? 64 - __builtin_clzll(x) : 0;
}

static inline s64 sign_extend64(u64 value, int sign_bit)
{
	return (s64)(value << (63 - sign_bit)) >> (63 - sign_bit);
}

static inline u32 ror32(u32 word, unsigned int count)
{
	return word >> (count & 31) | word << (-count & 31);
}

/* Only for a @shift from 64 to 127. */
static inline u64 mul_u64_u64_shr(u64 a, u64 b, unsigned int shift)
{
	u64 low = (u64)(u32)a * (u32)b;
	u64 cross = (a >> 32) * (u32)b + (low >> 32);
	u64 other = (b >> 32) * (u32)a + (u32)cross;

	return ((a >> 32) * (b >> 32) + (cross >> 32) + (other >> 32)) >> (shift - 64);
}

static inline u64 div64_u64(u64 dividend, u64 divisor)
{
	return dividend / divisor;
}

#endif
