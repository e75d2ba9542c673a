// SPDX-License-Identifier: GPL-2.0
/*
 * The monotonic time, in half the instructions of ktime_get_mono_fast_ns(). That function
 * allows for any distance since the last tick, and so works on 64 bits throughout. The kernel
 * announces each update of its timekeeper, for hypervisors. From those we keep the same formula
 * in a form for 32 bits, which gives the same nanosecond. Any other case is left to the kernel.
 */
#include <linux/clocksource.h>
#include <linux/pvclock_gtod.h>
#include <linux/seqlock.h>
#include <linux/timekeeper_internal.h>

#include "describe.h"

#define PROOF_ROUNDS	16

/* The time is base + cycles * whole + ((cycles * fraction + base_fraction) >> 32). */
static struct {
	seqcount_t sequence;
	struct clocksource *source;
	u32 last_high, last_low;	/* its count at the update */
	u32 mask, max_cycles;
	u32 whole, fraction, base_fraction;
	u64 base;
} formula ____cacheline_aligned = { SEQCNT_ZERO(formula.sequence) };

static bool following;

/* The timekeeper's lock is held, with interrupts off. Its shift is at most 32. */
static int follow(struct notifier_block *block, unsigned long was_set, void *timekeeper)
{
	const struct tk_read_base *from = &((struct timekeeper *)timekeeper)->tkr_mono;
	u64 rate = (u64)from->mult << (32 - from->shift);

	raw_write_seqcount_begin(&formula.sequence);
	WRITE_ONCE(formula.source, from->clock);
	formula.last_high = upper_32_bits(from->cycle_last);
	formula.last_low = lower_32_bits(from->cycle_last);
	formula.mask = from->mask;
	/* A count in the upper half of the range is one from before the update. */
	formula.max_cycles = min_t(u64, formula.mask / 2, from->clock->max_cycles);
	formula.whole = upper_32_bits(rate);
	formula.fraction = lower_32_bits(rate);
	formula.base = ktime_to_ns(from->base) + (from->xtime_nsec >> from->shift);
	formula.base_fraction = from->xtime_nsec << (32 - from->shift);
	raw_write_seqcount_end(&formula.sequence);
	return NOTIFY_DONE;
}

static struct notifier_block follower = { .notifier_call = follow };

static u64 read_time(void)
{
	unsigned int sequence = raw_seqcount_begin(&formula.sequence);
	struct clocksource *source = READ_ONCE(formula.source);
	u64 count = source->read(source), time;
	u32 cycles = (lower_32_bits(count) - formula.last_low) & formula.mask;

	if (unlikely(upper_32_bits(count) != formula.last_high || cycles > formula.max_cycles))
		return ktime_get_mono_fast_ns();
	time = (mul_u32_u32(cycles, formula.fraction) + formula.base_fraction) >> 32;
	time += mul_u32_u32(cycles, formula.whole) + formula.base;
	if (unlikely(read_seqcount_retry(&formula.sequence, sequence)))
		return ktime_get_mono_fast_ns();
	return time;
}

static bool agrees_with_kernel(void)
{
	for (int i = 0; i < PROOF_ROUNDS; i++) {
		u64 before = ktime_get_mono_fast_ns(), ours = read_time();

		if (ours < before || ours > ktime_get_mono_fast_ns())
			return false;
	}
	return true;
}

/* The address of the fastest function that gives what bpf_ktime_get_ns() does. */
unsigned long pj_monotonic_clock(void)
{
	/* Registering announces the present state at once. */
	if (!following)
		following = !pvclock_gtod_register_notifier(&follower);
	return (unsigned long)(following && agrees_with_kernel() ? read_time : ktime_get_mono_fast_ns);
}

/* No boosted program may be left. */
void pj_stop_clock(void)
{
	if (following)
		pvclock_gtod_unregister_notifier(&follower);
}
