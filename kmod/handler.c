// SPDX-License-Identifier: GPL-2.0
/*
 * What happens to each packet. The usual path is kept to a few dozen
 * instructions: all that it needs after the program returns lies in one per-CPU
 * structure, and a packet bumps a single word of it.
 */
#include <linux/percpu.h>
#include <linux/sizes.h>
#include <linux/skbuff.h>
#include <linux/u64_stats_sync.h>
#include <linux/vmalloc.h>

#include "handler.h"
#include "program.h"

/* Holds any packet but a BIG TCP one, with its link header. */
#define SCRATCH_SIZE	(SZ_64K + SZ_4K)

enum outcome { MISS, MATCH, FAULT, OUTCOMES };

/* Only used with bottom halves off, which is all the locking that it needs. */
struct tally {
	u32 fault;			/* the program's fault word; zero between packets */
	struct {
		unsigned long low;	/* the count; with 64 bits, it never carries */
		u32 high;
		u32 verdict;
	} outcomes[OUTCOMES];
	struct u64_stats_sync carry;
};

/* Generated code ignores the second argument. */
typedef u32 (*classic_fn)(struct sk_buff *skb, const struct pj_handler *handler);

struct pj_handler {
	/* Copies from the program, which save a load each. */
	predjit_raw_fn raw[PJ_ALIGNMENTS];
	classic_fn classic;
	bool writes;

	struct tally __percpu *tallies;
	struct predjit_prog *prog;
	enum predjit_action action;
	struct rcu_head rcu;
};

/* Where a fragmented packet is gathered, so that its verdict hangs on no allocation. */
static DEFINE_MUTEX(scratch_lock);
static u8 *scratch;

static noinline unsigned int count_with_carry(struct tally *tally, enum outcome outcome)
{
	u64_stats_update_begin(&tally->carry);
	WRITE_ONCE(tally->outcomes[outcome].low, 0);
	WRITE_ONCE(tally->outcomes[outcome].high, tally->outcomes[outcome].high + 1);
	u64_stats_update_end(&tally->carry);
	return tally->outcomes[outcome].verdict;
}

/* Counts a packet and returns its verdict. */
static __always_inline unsigned int conclude(struct tally *tally, enum outcome outcome)
{
	unsigned long low = tally->outcomes[outcome].low + 1;

	if (BITS_PER_LONG == 32 && unlikely(!low))
		return count_with_carry(tally, outcome);
	WRITE_ONCE(tally->outcomes[outcome].low, low);
	return tally->outcomes[outcome].verdict;
}

static __always_inline unsigned int run_raw(const struct pj_handler *handler, u8 *start, u32 size)
{
	struct tally *tally = this_cpu_ptr(handler->tallies);

	if (handler->raw[(unsigned long)start % PJ_ALIGNMENTS](start, size, &tally->fault))
		return conclude(tally, MATCH);
	if (likely(!tally->fault))
		return conclude(tally, MISS);
	tally->fault = 0;
	return conclude(tally, FAULT);
}

/* Returns the packet in one piece that the program may use, or NULL. */
static u8 *gather(const struct pj_handler *handler, struct sk_buff *skb, int link)
{
	u32 size = link + skb->len;

	if (size > PJ_MAX_BUFFER)
		return NULL;
	if (!handler->writes && size <= SCRATCH_SIZE - PJ_USUAL_MISALIGNMENT) {
		u8 *copy = scratch + smp_processor_id() * SCRATCH_SIZE + PJ_USUAL_MISALIGNMENT;

		return skb_copy_bits(skb, -link, copy, size) ? NULL : copy;
	}

	if (skb_shared(skb) || skb_linearize_cow(skb))
		return NULL;
	/* The device's sum over the packet would not survive a write. */
	if (handler->writes && skb->ip_summed == CHECKSUM_COMPLETE)
		skb->ip_summed = CHECKSUM_NONE;
	return skb->data - link;
}

static noinline unsigned int run_gathered(const struct pj_handler *handler, struct sk_buff *skb,
					  int link)
{
	u8 *start = gather(handler, skb, link);

	if (!start)
		return conclude(this_cpu_ptr(handler->tallies), FAULT);
	return run_raw(handler, start, link + skb->len);
}

static __always_inline unsigned int run_classic(const struct pj_handler *handler,
						struct sk_buff *skb, u32 link)
{
	struct tally *tally = this_cpu_ptr(handler->tallies);
	u32 len = skb->len, result;
	u8 *data = skb->data;

	if (link) {
		skb->data = data - link;
		skb->len = len + link;
	}
	result = handler->classic(skb, handler);
	if (link) {
		skb->data = data;
		skb->len = len;
	}
	return result ? conclude(tally, MATCH) : conclude(tally, MISS);
}

/* A socket filter sees a sent packet as outgoing, but the kernel marks only the tap's copy. */
static u32 run_as_outgoing(struct sk_buff *skb, const struct pj_handler *handler)
{
	u8 type = skb->pkt_type;
	u32 result;

	skb->pkt_type = PACKET_OUTGOING;
	result = pj_classic_entry(handler->prog)(skb);
	skb->pkt_type = type;
	return result;
}

static classic_fn choose_classic(const struct predjit_prog *prog, enum predjit_direction direction)
{
	u32 i;

	if (prog->door != PJ_DOOR_CLASSIC)
		return NULL;
	for (i = 0; direction == PREDJIT_EGRESS && i < prog->insn_count; i++)
		if (prog->filter[i].k == SKF_AD_OFF + SKF_AD_PKTTYPE)
			return run_as_outgoing;
	return prog->entries[0];
}

static __always_inline bool writable_in_place(const struct sk_buff *skb)
{
	return !skb->cloned && skb->ip_summed != CHECKSUM_COMPLETE && !skb_shared(skb);
}

/* The link header takes the @link bytes before skb->data. */
static __always_inline unsigned int handle(void *slot, struct sk_buff *skb, u32 link)
{
	const struct pj_handler *handler = rcu_dereference(*(struct pj_handler __rcu **)slot);
	u32 size;

	if (handler->classic)
		return run_classic(handler, skb, link);

	size = link + skb->len;
	if (unlikely(skb->data_len | size / PJ_MAX_BUFFER) ||
	    (handler->writes && unlikely(!writable_in_place(skb))))
		return run_gathered(handler, skb, link);
	return run_raw(handler, skb->data - link, size);
}

unsigned int pj_handle_pulled(void *slot, struct sk_buff *skb, const struct nf_hook_state *state)
{
	return handle(slot, skb, skb->mac_len);
}

static noinline unsigned int handle_in_task(void *slot, struct sk_buff *skb)
{
	unsigned int verdict;

	local_bh_disable();
	verdict = handle(slot, skb, 0);
	local_bh_enable();
	return verdict;
}

unsigned int pj_handle_whole(void *slot, struct sk_buff *skb, const struct nf_hook_state *state)
{
	/* A packet socket that bypasses the qdisc leaves bottom halves on. */
	if (unlikely(!in_softirq()))
		return handle_in_task(slot, skb);
	return handle(slot, skb, 0);
}

static bool have_scratch(void)
{
	bool have;

	mutex_lock(&scratch_lock);
	if (!scratch)
		scratch = vmalloc(array_size(nr_cpu_ids, SCRATCH_SIZE));
	have = scratch;
	mutex_unlock(&scratch_lock);
	return have;
}

struct pj_handler *pj_handler_create(struct predjit_prog *prog, const struct predjit_attach *attach)
{
	enum predjit_action action = attach->action;
	struct pj_handler *handler;
	int i, cpu;

	if (prog->door == PJ_DOOR_RAW && !prog->writes_buffer && !have_scratch())
		return NULL;
	handler = kzalloc(sizeof(*handler), GFP_KERNEL);
	if (!handler)
		return NULL;
	handler->tallies = alloc_percpu(struct tally);
	if (!handler->tallies) {
		kfree(handler);
		return NULL;
	}

	for_each_possible_cpu(cpu) {
		struct tally *tally = per_cpu_ptr(handler->tallies, cpu);

		tally->outcomes[MISS].verdict = action == PREDJIT_ACTION_KEEP ? NF_DROP : NF_ACCEPT;
		tally->outcomes[MATCH].verdict = action == PREDJIT_ACTION_DROP ? NF_DROP : NF_ACCEPT;
		tally->outcomes[FAULT].verdict = NF_ACCEPT;
		u64_stats_init(&tally->carry);
	}
	for (i = 0; i < PJ_ALIGNMENTS; i++)
		handler->raw[i] = prog->entries[i];
	handler->classic = choose_classic(prog, attach->direction);
	handler->writes = prog->writes_buffer;
	handler->prog = pj_prog_get(prog);
	handler->action = action;
	return handler;
}

static void destroy(struct rcu_head *rcu)
{
	struct pj_handler *handler = container_of(rcu, struct pj_handler, rcu);

	predjit_free(handler->prog);
	free_percpu(handler->tallies);
	kfree(handler);
}

void pj_handler_retire(struct pj_handler *handler)
{
	call_rcu(&handler->rcu, destroy);
}

static u64 total(const struct pj_handler *handler, enum outcome outcome)
{
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu) {
		const struct tally *tally = per_cpu_ptr(handler->tallies, cpu);
		unsigned int sequence;
		u64 low, high;

		do {
			sequence = u64_stats_fetch_begin(&tally->carry);
			low = READ_ONCE(tally->outcomes[outcome].low);
			high = READ_ONCE(tally->outcomes[outcome].high);
		} while (u64_stats_fetch_retry(&tally->carry, sequence));
		sum += high << 32 | low;
	}
	return sum;
}

void pj_handler_describe(const struct pj_handler *handler, struct predjit_hook *entry)
{
	const struct predjit_prog *prog = handler->prog;

	entry->action = handler->action;
	entry->door = prog->door;
	entry->insn_count = prog->insn_count;
	entry->code_size = prog->code_size;
	entry->matches = total(handler, MATCH);
	entry->faults = total(handler, FAULT);
	entry->packets = total(handler, MISS) + entry->matches + entry->faults;
	strscpy(entry->name, prog->name, sizeof(entry->name));
}

void pj_handlers_exit(void)
{
	synchronize_rcu();
	vfree(scratch);
}
