// SPDX-License-Identifier: GPL-2.0
/*
 * What happens to each packet. For a linear packet that a program only reads,
 * one or two tests lead to the call, one pointer lives across it, and one word of
 * per-CPU memory counts the outcome. All else goes through handle_any().
 */
#include <linux/log2.h>
#include <linux/sizes.h>
#include <linux/skbuff.h>
#include <linux/u64_stats_sync.h>
#include <linux/vmalloc.h>

#include "general.h"
#include "handler.h"
#include "program.h"

/* Holds any packet but a BIG TCP one, with its link header. */
#define SCRATCH_SIZE	(SZ_64K + SZ_4K)
#define SCRATCH_ROOM	(SCRATCH_SIZE - PJ_USUAL_MISALIGNMENT)
#define COMPARE_STEP	64
/* A packet shorter than this makes a valid buffer with any link header. */
#define RAW_SHORTCUT_LIMIT	(PJ_MAX_BUFFER / 2)

/*
 * How a linear packet avoids handle_any(). The values let one test cover both the door and the
 * word with skb->data_len in its top 32 bits: for a linear packet that is below the classic
 * value alone, and only the raw value has no bits.
 */
#define NO_SHORTCUT		-1L
#define RAW_SHORTCUT		0L
#define CLASSIC_SHORTCUT	(1L << (BITS_PER_LONG - 32))

enum outcome { MISS, MATCH, FAULT, OUTCOMES };

/* One CPU's copy of a handler. It is used with bottom halves off, and needs no other lock. */
struct lane {
	/* Shows a filter a linear packet from its link header, which saves a push and a pull. */
	struct sk_buff view;

	predjit_raw_fn raw[PJ_ALIGNMENTS];
	predjit_classic_fn classic;
	long shortcut;			/* *_SHORTCUT */
	u32 fault;			/* the program's fault word; zero between packets */
	struct {
		unsigned long low;	/* the count; with 64 bits, it never carries */
		u32 high;
		u32 verdict;
	} outcomes[OUTCOMES];
	struct u64_stats_sync carry;

	struct predjit_prog *prog;
	enum predjit_action action;
	enum predjit_direction direction;
	struct rcu_head rcu;		/* of the first lane */
};

/* A handler is an array of these, as a shift costs less than finding a per-CPU variable. */
struct pj_handler {
	union {
		struct lane lane;
		u8 stride[2 << const_ilog2(sizeof(struct lane) - 1)];
	};
};

/* Where a fragmented, cloned or misplaced packet is copied, so that no allocation can fail. */
static DEFINE_MUTEX(scratch_lock);
static u8 *scratch;

static __always_inline struct lane *this_lane(void *slot)
{
	struct pj_handler *handler = rcu_dereference(*(struct pj_handler __rcu **)slot);
	struct lane *lane = &handler[smp_processor_id()].lane;

	/* Or gcc keeps the parts of this address in several saved registers. */
	OPTIMIZER_HIDE_VAR(lane);
	return lane;
}

static noinline unsigned int count_with_carry(struct lane *lane, enum outcome outcome)
{
	u64_stats_update_begin(&lane->carry);
	WRITE_ONCE(lane->outcomes[outcome].low, 0);
	WRITE_ONCE(lane->outcomes[outcome].high, lane->outcomes[outcome].high + 1);
	u64_stats_update_end(&lane->carry);
	return lane->outcomes[outcome].verdict;
}

/* Counts a packet as number @low with this outcome, and returns its verdict. */
static __always_inline unsigned int count(struct lane *lane, enum outcome outcome,
					  unsigned long low)
{
	if (BITS_PER_LONG == 32 && unlikely(!low))
		return count_with_carry(lane, outcome);
	WRITE_ONCE(lane->outcomes[outcome].low, low);
	return lane->outcomes[outcome].verdict;
}

static __always_inline unsigned int conclude(struct lane *lane, enum outcome outcome)
{
	return count(lane, outcome, lane->outcomes[outcome].low + 1);
}

/* An element of lane->raw[], spelt so that gcc leaves the array's own offset to the load. */
static __always_inline predjit_raw_fn *raw_entry(struct lane *lane, const void *start)
{
	void *moved = (void *)lane + (unsigned long)start % PJ_ALIGNMENTS * sizeof(void *);

	return moved + offsetof(struct lane, raw);
}

static __always_inline bool matches_raw(struct lane *lane, u8 *start, unsigned long size)
{
	return (*raw_entry(lane, start))(start, size, &lane->fault);
}

static __always_inline bool take_fault(struct lane *lane)
{
	if (likely(!lane->fault))
		return false;
	lane->fault = 0;
	return true;
}

static enum outcome judge_raw(struct lane *lane, u8 *start, unsigned long size)
{
	if (matches_raw(lane, start, size))
		return MATCH;
	return take_fault(lane) ? FAULT : MISS;
}

/* Concludes what judge_raw() would, with each outcome's offset a constant. */
static __always_inline unsigned int run_raw(struct lane *lane, u8 *start, unsigned long size)
{
	unsigned long misses;

	if (matches_raw(lane, start, size))
		return conclude(lane, MATCH);
	/* Read early, so that the increment can fill a delay slot. */
	misses = READ_ONCE(lane->outcomes[MISS].low) + 1;
	return take_fault(lane) ? conclude(lane, FAULT) : count(lane, MISS, misses);
}

static __always_inline unsigned int run_classic(struct lane *lane, const struct sk_buff *skb)
{
	return lane->classic(skb) ? conclude(lane, MATCH) : conclude(lane, MISS);
}

/* A program can only mend a checksum that is finished. That of a GSO packet cannot be yet. */
static bool finish_checksum(struct sk_buff *skb)
{
	if (skb->ip_summed != CHECKSUM_PARTIAL || skb_is_gso(skb) || skb_csum_is_sctp(skb))
		return true;
	return !skb_shared(skb) && !skb_checksum_help(skb);
}

/* Drops what the kernel had worked out from the bytes as they were. */
static void forget_contents(struct sk_buff *skb)
{
	if (skb->ip_summed == CHECKSUM_COMPLETE)
		skb->ip_summed = CHECKSUM_NONE;
	skb_clear_hash(skb);
}

/* How much of @copy, in whole steps, reaches past its last difference from the packet. */
static int changed_size(const struct sk_buff *skb, int link, const u8 *copy)
{
	int start, end;

	for (end = link + skb->len; end; end = start) {
		u8 buffer[COMPARE_STEP];
		const u8 *old;

		start = round_down(end - 1, COMPARE_STEP);
		old = skb_header_pointer(skb, start - link, end - start, buffer);
		if (!old || memcmp(old, copy + start, end - start))
			break;
	}
	return end;
}

/* Usually only headers have changed, so only they need become linear and private. */
static bool write_back(struct sk_buff *skb, int link, const u8 *copy)
{
	int size = changed_size(skb, link, copy);

	if (!size)
		return true;
	if (skb_shared(skb) || skb_ensure_writable(skb, max(size - link, 0)))
		return false;
	memcpy(skb->data - link, copy, size);
	forget_contents(skb);
	return true;
}

static u8 *this_scratch(void)
{
	return scratch + smp_processor_id() * SCRATCH_SIZE;
}

/*
 * Stands in a lane for the general version, until that has been compiled. Like
 * that code, it is given only bytes that the program may change in place.
 */
static u64 run_misplaced(void *buffer, unsigned long size, u32 *fault)
{
	struct lane *lane = container_of(fault, struct lane, fault);
	const struct predjit_prog *prog = lane->prog;
	predjit_raw_fn general = pj_raw_entry(prog, buffer);
	u8 *copy, *large = NULL;
	u64 result;

	if (general) {
		*raw_entry(lane, buffer) = general;
		return general(buffer, size, fault);
	}
	pj_general_request(prog->general);

	if (size > SCRATCH_ROOM) {
		large = kmalloc(size + PJ_USUAL_MISALIGNMENT, GFP_ATOMIC | __GFP_NOWARN);
		if (!large) {
			*fault = PJ_FAULT_BOUNDS;
			return 0;
		}
	}
	copy = memcpy((large ?: this_scratch()) + PJ_USUAL_MISALIGNMENT, buffer, size);
	result = pj_usual_entry(prog)(copy, size, fault);
	if (prog->writes_buffer)
		memcpy(buffer, copy, size);
	kfree(large);
	return result;
}

static enum outcome judge_any_raw(struct lane *lane, struct sk_buff *skb, int link)
{
	u8 *copy = this_scratch() + PJ_USUAL_MISALIGNMENT;
	bool writes = lane->prog->writes_buffer, may_write = writes && finish_checksum(skb);
	u32 size = link + skb->len;
	enum outcome outcome;

	if (size > PJ_MAX_BUFFER)
		return FAULT;
	if (size > SCRATCH_ROOM &&
	    (writes != may_write || skb_shared(skb) || skb_linearize_cow(skb)))
		return FAULT;

	if (!skb_is_nonlinear(skb) &&
	    (!writes || (may_write && !skb_cloned(skb) && !skb_shared(skb)))) {
		if (writes)
			forget_contents(skb);
		return judge_raw(lane, skb->data - link, size);
	}

	if (skb_copy_bits(skb, -link, copy, size))
		return FAULT;
	outcome = judge_raw(lane, copy, size);
	if (!writes || lane->outcomes[outcome].verdict == NF_DROP)
		return outcome;
	return may_write && write_back(skb, link, copy) ? outcome : FAULT;
}

/* The link header takes the @link bytes before skb->data. */
static noinline unsigned int handle_any(struct lane *lane, struct sk_buff *skb, int link)
{
	u8 type = skb->pkt_type;
	unsigned int verdict;

	if (!lane->classic)
		return conclude(lane, judge_any_raw(lane, skb, link));

	/* A socket filter sees a sent packet as outgoing, but only a tap's copy is marked so. */
	if (lane->direction == PREDJIT_EGRESS)
		skb->pkt_type = PACKET_OUTGOING;
	__skb_push(skb, link);
	verdict = run_classic(lane, skb);
	__skb_pull(skb, link);
	skb->pkt_type = type;
	return verdict;
}

/* Hides that a value is narrow, or gcc spends instructions on extending it on 64-bit CPUs. */
static __always_inline unsigned long whole_word(unsigned long value)
{
	OPTIMIZER_HIDE_VAR(value);
	return value;
}

static __always_inline struct sk_buff *view_of(struct lane *lane, const struct sk_buff *skb,
					       unsigned long link, unsigned long length)
{
	struct sk_buff *view = &lane->view;

	view->data = skb->data - link;
	view->head = view->data;
	view->len = whole_word(link + length);
	view->network_header = link;
	return view;
}

static __always_inline unsigned int handle(void *slot, struct sk_buff *skb, bool pulled)
{
	struct lane *lane = this_lane(slot);
	unsigned long link = pulled ? whole_word(skb->mac_len) : 0;
	/* A 64-bit CPU gets both lengths in one load. For a linear packet, that is skb->len. */
	unsigned long length = (u64)skb->data_len << 32 | skb->len;
	unsigned long cut_off = BITS_PER_LONG == 32 ? skb->data_len : 0;
	long top = BITS_PER_LONG == 32 ? cut_off : length;

	if (top < lane->shortcut)
		return run_classic(lane, pulled ? view_of(lane, skb, link, length) : skb);
	if (likely(!(cut_off | lane->shortcut | length / RAW_SHORTCUT_LIMIT)))
		return run_raw(lane, skb->data - link, link + length);
	return handle_any(lane, skb, link);
}

unsigned int pj_handle_pulled(void *slot, struct sk_buff *skb, const struct nf_hook_state *state)
{
	return handle(slot, skb, true);
}

static noinline unsigned int handle_in_task(void *slot, struct sk_buff *skb)
{
	unsigned int verdict;

	local_bh_disable();
	verdict = handle_any(this_lane(slot), skb, 0);
	local_bh_enable();
	return verdict;
}

unsigned int pj_handle_whole(void *slot, struct sk_buff *skb, const struct nf_hook_state *state)
{
	/* A packet socket that bypasses the qdisc leaves bottom halves on. */
	if (unlikely(!in_softirq()))
		return handle_in_task(slot, skb);
	return handle(slot, skb, false);
}

/* Whether the program wants more of a packet than to read its bytes. */
static bool needs_whole_skb(const struct predjit_prog *prog)
{
	u32 i;

	for (i = 0; prog->filter && i < prog->insn_count; i++)
		if (BPF_CLASS(prog->filter[i].code) == BPF_LD &&
		    prog->filter[i].k >= (u32)SKF_AD_OFF)
			return true;
	return prog->writes_buffer;
}

static bool have_scratch(void)
{
	bool have;

	mutex_lock(&scratch_lock);
	if (!scratch)
		scratch = __vmalloc(nr_cpu_ids * SCRATCH_SIZE, GFP_KERNEL | __GFP_NOWARN);
	have = scratch;
	mutex_unlock(&scratch_lock);
	return have;
}

static void fill_lane(struct lane *lane, struct predjit_prog *prog,
		      const struct predjit_attach *attach)
{
	for (int i = 0; i < PJ_ALIGNMENTS; i++) {
		bool waits = PJ_ALIGNMENTS > 1 && prog->general && i != PJ_USUAL_MISALIGNMENT;

		lane->raw[i] = waits ? run_misplaced : prog->entries[i];
	}
	lane->classic = predjit_classic_entry(prog);
	if (needs_whole_skb(prog))
		lane->shortcut = NO_SHORTCUT;
	else
		lane->shortcut = lane->classic ? CLASSIC_SHORTCUT : RAW_SHORTCUT;
	lane->outcomes[MISS].verdict = attach->action == PREDJIT_ACTION_KEEP ? NF_DROP : NF_ACCEPT;
	lane->outcomes[MATCH].verdict = attach->action == PREDJIT_ACTION_DROP ? NF_DROP : NF_ACCEPT;
	lane->outcomes[FAULT].verdict = NF_ACCEPT;
	u64_stats_init(&lane->carry);
	lane->prog = prog;
	lane->action = attach->action;
	lane->direction = attach->direction;
}

struct pj_handler *pj_handler_create(struct predjit_prog *prog, const struct predjit_attach *attach)
{
	struct pj_handler *handler;
	int cpu;

	if (prog->door == PJ_DOOR_RAW && !have_scratch())
		return NULL;
	handler = kcalloc(nr_cpu_ids, sizeof(*handler), GFP_KERNEL | __GFP_NOWARN);
	if (!handler)
		return NULL;
	for (cpu = 0; cpu < nr_cpu_ids; cpu++)
		fill_lane(&handler[cpu].lane, prog, attach);
	pj_prog_get(prog);
	return handler;
}

static void destroy(struct rcu_head *rcu)
{
	struct pj_handler *handler = container_of(rcu, struct pj_handler, lane.rcu);

	predjit_free(handler->lane.prog);
	kfree(handler);
}

void pj_handler_retire(struct pj_handler *handler)
{
	call_rcu(&handler->lane.rcu, destroy);
}

static u64 total(const struct pj_handler *handler, enum outcome outcome)
{
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu) {
		const struct lane *lane = &handler[cpu].lane;
		unsigned int sequence;
		u64 low, high;

		do {
			sequence = u64_stats_fetch_begin(&lane->carry);
			low = READ_ONCE(lane->outcomes[outcome].low);
			high = READ_ONCE(lane->outcomes[outcome].high);
		} while (u64_stats_fetch_retry(&lane->carry, sequence));
		sum += high << 32 | low;
	}
	return sum;
}

void pj_handler_describe(const struct pj_handler *handler, struct predjit_hook *entry)
{
	const struct predjit_prog *prog = handler->lane.prog;

	entry->action = handler->lane.action;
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
