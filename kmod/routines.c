// SPDX-License-Identifier: GPL-2.0
/* The routines of enum pj_routine. Those that read an sk_buff are in skb.c. */
#include <linux/atomic.h>
#include <linux/ktime.h>
#include <linux/random.h>
#include <linux/smp.h>
#include <linux/uaccess.h>

#include "compat.h"
#include "runtime.h"

static u64 random_word(void)
{
	return get_random_u32();
}

static u64 current_cpu(void)
{
	return raw_smp_processor_id();
}

static u64 coarse_time(void)
{
	return ktime_get_coarse_ns();
}

static u64 divide32(u64 dividend, u64 divisor)
{
	return (u32)dividend / (u32)divisor;
}

static u64 divide64(u64 dividend, u64 divisor)
{
	return div64_u64(dividend, divisor);
}

/* These use the kernel's atomics, which on some CPUs take a lock that all users must share. */
#define DEFINE_ATOMIC_ROUTINE(name, atomic)					\
static u64 name(u64 address, u64 operand, u64 operation, u64 expected)		\
{										\
	void *value = pj_word_to_pointer(address);				\
										\
	/* Additions are the common case, with or without a fetch. */		\
	if (likely((u32)operation == BPF_ADD)) {				\
		atomic##_add(operand, value);					\
		return 0;							\
	}									\
	if (likely((u32)operation == (BPF_ADD | BPF_FETCH)))			\
		return atomic##_fetch_add(operand, value);			\
	switch ((u32)operation | BPF_FETCH) {					\
	case BPF_AND | BPF_FETCH:						\
		return atomic##_fetch_and(operand, value);			\
	case BPF_OR | BPF_FETCH:						\
		return atomic##_fetch_or(operand, value);			\
	case BPF_XOR | BPF_FETCH:						\
		return atomic##_fetch_xor(operand, value);			\
	case BPF_XCHG:								\
		return atomic##_xchg(value, operand);				\
	default:								\
		return atomic##_cmpxchg(value, expected, operand);		\
	}									\
}

DEFINE_ATOMIC_ROUTINE(update32, atomic)
DEFINE_ATOMIC_ROUTINE(update64, atomic64)

static u64 add64(u64 address, u64 operand)
{
	atomic64_add(operand, pj_word_to_pointer(address));
	return 0;
}

static u64 load_acquire(u64 address, u64 size)
{
	void *value = pj_word_to_pointer(address);

	switch ((u32)size) {
	case 1:
		return smp_load_acquire((u8 *)value);	/* paired in the program */
	case 2:
		return smp_load_acquire((u16 *)value);	/* paired in the program */
	case 4:
		return (u32)atomic_read_acquire(value);
	default:
		return atomic64_read_acquire(value);
	}
}

static u64 store_release(u64 address, u64 size, u64 operand)
{
	void *value = pj_word_to_pointer(address);

	if ((u32)size == 1)
		smp_store_release((u8 *)value, (u8)operand);	/* paired in the program */
	else if ((u32)size == 2)
		smp_store_release((u16 *)value, (u16)operand);	/* paired in the program */
	else if ((u32)size == 4)
		atomic_set_release(value, operand);
	else
		atomic64_set_release(value, operand);
	return 0;
}

static u64 probe_load(u64 address, u64 size)
{
	unsigned int unused = IS_ENABLED(CONFIG_CPU_BIG_ENDIAN) ? sizeof(u64) - (u32)size : 0;
	u64 value = 0;

	if (copy_from_kernel_nofault((u8 *)&value + unused, pj_word_to_pointer(address), (u32)size))
		return 0;
	return value;
}

/* Where 64-bit atomics take a lock, only a holder of that lock sees a whole value. */
static u64 load_once(u64 address, u64 size)
{
	void *value = pj_word_to_pointer(address);
	bool aligned = IS_ALIGNED((u32)address, (u32)size);

	if ((u32)size == 8)
		return aligned ? atomic64_read(value) : get_unaligned((u64 *)value);
	if ((u32)size == 4)
		return aligned ? READ_ONCE(*(u32 *)value) : get_unaligned((u32 *)value);
	return aligned ? READ_ONCE(*(u16 *)value) : get_unaligned((u16 *)value);
}

static u64 store_once(u64 address, u64 size, u64 operand)
{
	void *value = pj_word_to_pointer(address);
	bool aligned = IS_ALIGNED((u32)address, (u32)size);

	if ((u32)size == 8 && aligned)
		atomic64_set(value, operand);
	else if ((u32)size == 8)
		put_unaligned(operand, (u64 *)value);
	else if ((u32)size == 4 && aligned)
		WRITE_ONCE(*(u32 *)value, operand);
	else if ((u32)size == 4)
		put_unaligned(operand, (u32 *)value);
	else if (aligned)
		WRITE_ONCE(*(u16 *)value, operand);
	else
		put_unaligned(operand, (u16 *)value);
	return 0;
}

void pj_get_routines(u64 routines[PJ_ROUTINE_COUNT])
{
	routines[PJ_ROUTINE_KTIME] = (unsigned long)ktime_get_mono_fast_ns;
	routines[PJ_ROUTINE_RANDOM] = (unsigned long)random_word;
	routines[PJ_ROUTINE_CPU] = (unsigned long)current_cpu;
	routines[PJ_ROUTINE_UDIV32] = (unsigned long)divide32;
	routines[PJ_ROUTINE_UDIV64] = (unsigned long)divide64;
	routines[PJ_ROUTINE_ATOMIC32] = (unsigned long)update32;
	routines[PJ_ROUTINE_ATOMIC64] = (unsigned long)update64;
	routines[PJ_ROUTINE_ADD64] = (unsigned long)add64;
	routines[PJ_ROUTINE_LOAD_ACQUIRE] = (unsigned long)load_acquire;
	routines[PJ_ROUTINE_STORE_RELEASE] = (unsigned long)store_release;
	routines[PJ_ROUTINE_PROBE_LOAD] = (unsigned long)probe_load;
	routines[PJ_ROUTINE_KTIME_COARSE] = (unsigned long)coarse_time;
	routines[PJ_ROUTINE_LOAD_ONCE] = (unsigned long)load_once;
	routines[PJ_ROUTINE_STORE_ONCE] = (unsigned long)store_once;
	routines[PJ_ROUTINE_PACKET_LOAD] = (unsigned long)pj_packet_load;
	routines[PJ_ROUTINE_ANCILLARY] = (unsigned long)pj_ancillary_load;
}
