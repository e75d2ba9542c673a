/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PJ_HANDLER_H
#define PJ_HANDLER_H

#include <linux/netfilter.h>
#include <linux/ratelimit_types.h>
#include <linux/u64_stats_sync.h>

#include "program.h"

enum pj_run_outcome { PJ_MISS, PJ_MATCH, PJ_FAILED_GUARD, PJ_UNJUDGED, PJ_OUTCOMES };

/* How a handler can be called on an ordinary packet, with no budget and nothing prepared. */
enum pj_fast_path { PJ_FAST_NONE, PJ_FAST_RAW, PJ_FAST_CLASSIC };

/*
 * Counting in 64 bits under a sequence count would be a fifth of the fast path on a
 * 32-bit CPU. So there, packets are counted in a word and added to the total in batches.
 */
#define PJ_COUNTER_BATCH	1024

struct pj_counters {
	unsigned long recent[PJ_OUTCOMES];
	u64 total[PJ_OUTCOMES];
	struct u64_stats_sync sync;
};

/* A program with a name, an action and counters, in the RCU list of a hook. */
struct pj_handler {
	void *entries[PJ_ALIGNMENTS];	/* a copy of the program's, to save a load */
	struct pj_handler __rcu *next;
	struct predjit_prog *prog;
	struct pj_counters __percpu *counters;
	u8 verdicts[PJ_OUTCOMES];	/* NF_ACCEPT or NF_DROP */
	enum pj_fast_path fast_path;
	bool wire_vlan;
	u32 budget;			/* 0 if it follows the packet's size */

	const struct net_device *dev;
	enum predjit_header header;
	enum predjit_direction direction;
	enum predjit_action action;
	/* Separate limits, so that a flood of one kind does not hide the other. */
	struct ratelimit_state guard_log, unjudged_log;
	struct rcu_head rcu;
	char name[PREDJIT_NAME_SIZE];
};

#define pj_for_each_handler(handler, first) \
	for (handler = (first); handler; handler = rcu_dereference(handler->next))

/* NULL for lack of memory. The caller sets the device and its header. */
struct pj_handler *pj_handler_create(struct predjit_prog *prog,
				     const struct predjit_attach *attach);
/* Frees a handler once the packets that are in it have left. */
void pj_handler_retire(struct pj_handler *handler);
void pj_handler_describe(const struct pj_handler *handler, struct predjit_hook *entry);

/*
 * These count a packet and return its verdict. The first two also log why the
 * program gave no result: its fault word, or why it could not run. Bottom halves
 * must be off.
 */
unsigned int pj_count_fault(struct pj_handler *handler, u32 fault);
unsigned int pj_count_unjudged(struct pj_handler *handler, const char *cause);

static __always_inline unsigned int pj_count(const struct pj_handler *handler,
					     enum pj_run_outcome outcome)
{
	struct pj_counters *counters;

	/* Under PREEMPT_RT, turning bottom halves off does not keep other tasks away. */
	preempt_disable_nested();
	counters = this_cpu_ptr(handler->counters);
	if (unlikely(++counters->recent[outcome] >= PJ_COUNTER_BATCH && BITS_PER_LONG == 32)) {
		u64_stats_update_begin(&counters->sync);
		counters->total[outcome] += PJ_COUNTER_BATCH;
		counters->recent[outcome] = 0;
		u64_stats_update_end(&counters->sync);
	}
	preempt_enable_nested();
	return handler->verdicts[outcome];
}

/* Counts the result of a run. A run that faults returns 0, so a match has no fault. */
static __always_inline unsigned int pj_count_result(struct pj_handler *handler, bool match,
						    u32 fault)
{
	if (match)
		return pj_count(handler, PJ_MATCH);
	if (unlikely(fault))
		return pj_count_fault(handler, fault);
	return pj_count(handler, PJ_MISS);
}

#endif
