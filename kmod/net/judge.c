// SPDX-License-Identifier: GPL-2.0
/*
 * Runs any handler on one packet, in whatever shape that comes. A classic filter
 * reads the sk_buff itself. A raw program needs one buffer that it has code for and,
 * if it writes, that no clone shares. Otherwise it runs on a copy.
 */
#include <linux/spinlock.h>	/* local_lock.h needs it, and does not include it */
#include <linux/local_lock.h>
#include <linux/netdevice.h>
#include <linux/sizes.h>
#include <linux/vmalloc.h>

#include "judge.h"
#include "link.h"
#include "vlan.h"

/* Holds any packet but a BIG TCP one, with its link header. */
#define SCRATCH_SIZE	(SZ_64K + SZ_4K)
#define COMPARE_STEP	64

/* A buffer for the copy of a packet. It is allocated at attach time, so copying cannot fail. */
struct scratch {
	local_lock_t lock;
	u8 *bytes;
};

static DEFINE_PER_CPU(struct scratch, scratch);
static DEFINE_MUTEX(scratch_alloc_lock);

/* The result of running a program. */
struct run {
	bool match;
	u32 fault;
	const char *failure;		/* why the packet could not be judged, or NULL */
};

static u32 budget_for(const struct pj_handler *handler, u32 size)
{
	const u32 largest = (PREDJIT_MAX_BUDGET - PREDJIT_BUDGET_BASE) / PREDJIT_BUDGET_PER_BYTE;

	static_assert((PREDJIT_MAX_BUDGET - PREDJIT_BUDGET_BASE) % PREDJIT_BUDGET_PER_BYTE == 0);
	return handler->budget ?:
	       PREDJIT_BUDGET_BASE + PREDJIT_BUDGET_PER_BYTE * min(size, largest);
}

static void call_raw(const struct pj_handler *handler, u8 *buffer, u32 size, struct run *run)
{
	pj_raw_fn entry = pj_raw_entry(handler->prog, buffer);

	run->match = entry(buffer, size, &run->fault, budget_for(handler, size));
}

/* A program can only update a checksum that is finished. */
static bool finish_checksum(struct sk_buff *skb)
{
	if (skb->ip_summed != CHECKSUM_PARTIAL || skb_is_gso(skb))
		return true;
	return !skb_shared(skb) && !skb_csum_hwoffload_help(skb, 0);
}

/* Invalidates the checksum and the hash that the kernel computed from the old bytes. */
static void forget_contents(struct sk_buff *skb)
{
	if (skb->ip_summed == CHECKSUM_COMPLETE)
		skb->ip_summed = CHECKSUM_NONE;
	skb_clear_hash(skb);
}

/* The length of @copy up to its last difference from the packet, rounded up to a step. */
static int changed_size(const struct sk_buff *skb, const u8 *copy)
{
	int start, end;

	for (end = skb->len; end; end = start) {
		u8 buffer[COMPARE_STEP];
		const u8 *old;

		start = round_down(end - 1, COMPARE_STEP);
		old = skb_header_pointer(skb, start, end - start, buffer);
		if (!old || memcmp(old, copy + start, end - start))
			break;
	}
	return end;
}

/* Usually only headers have changed, so only they need become linear and private. */
static noinline_for_stack bool write_back(struct sk_buff *skb, const u8 *copy)
{
	int size = changed_size(skb, copy);

	if (!size)
		return true;
	if (skb_shared(skb) || skb_ensure_writable(skb, size))
		return false;
	memcpy(skb->data, copy, size);
	forget_contents(skb);
	return true;
}

static void run_on_copy(const struct pj_handler *handler, struct sk_buff *skb, u8 *memory,
			struct run *run)
{
	u8 *copy = memory + PJ_IP_ALIGN;

	if (skb_copy_bits(skb, 0, copy, skb->len)) {
		run->failure = "its data cannot be read";
		return;
	}
	call_raw(handler, copy, skb->len, run);
	if (!handler->prog->image.writes_buffer ||
	    handler->verdicts[run->match ? PJ_MATCH : PJ_MISS] == NF_DROP)
		return;
	if (!write_back(skb, copy))
		run->failure = "the program's writes cannot be stored";
}

static void run_raw(const struct pj_handler *handler, struct sk_buff *skb, struct run *run)
{
	bool writes = handler->prog->image.writes_buffer;

	if (skb->len > PREDJIT_MAX_BUFFER) {
		run->failure = "its size is over 1 MiB";
	} else if (writes && !finish_checksum(skb)) {
		run->failure = "its checksum cannot be finished";
	} else if (!skb_is_nonlinear(skb) && pj_raw_entry(handler->prog, skb->data) &&
		   !(writes && (skb_cloned(skb) || skb_shared(skb)))) {
		if (writes)
			forget_contents(skb);
		call_raw(handler, skb->data, skb->len, run);
	} else if (PJ_IP_ALIGN + skb->len <= SCRATCH_SIZE) {
		local_lock(&scratch.lock);
		run_on_copy(handler, skb, this_cpu_ptr(&scratch)->bytes, run);
		local_unlock(&scratch.lock);
	} else {
		u8 *memory = kmalloc(PJ_IP_ALIGN + skb->len, GFP_ATOMIC | __GFP_NOWARN);

		if (memory)
			run_on_copy(handler, skb, memory, run);
		else
			run->failure = PJ_NO_MEMORY;
		kfree(memory);
	}
}

static void run_classic(const struct pj_handler *handler, struct sk_buff *skb, struct run *run)
{
	pj_classic_fn entry = pj_classic_entry(handler->prog);
	u8 type = skb->pkt_type;

	/* A socket filter sees a sent packet as outgoing, but only a tap's copy is marked so. */
	if (handler->direction == PREDJIT_EGRESS)
		skb->pkt_type = PACKET_OUTGOING;
	run->match = entry(skb, &run->fault, budget_for(handler, skb->len));
	skb->pkt_type = type;
}

/* The handler's buffer starts at skb->data. */
static void run_program(const struct pj_handler *handler, struct sk_buff *skb, struct run *run)
{
	struct pj_vlan_undo undo = {};

	if (handler->header == PREDJIT_HEADER_ETHERNET &&
	    !(handler->wire_vlan ? pj_vlan_show_as_captured(skb, &undo) :
				   pj_vlan_show_as_delivered(skb, &undo))) {
		run->failure = PJ_NO_MEMORY;
		return;
	}
	if (handler->prog->door == PJ_DOOR_RAW)
		run_raw(handler, skb, run);
	else
		run_classic(handler, skb, run);
	if (undo.shift)
		pj_vlan_undo(skb, &undo);
}

unsigned int pj_judge(struct pj_handler *handler, struct sk_buff *skb)
{
	int link = pj_link_offset(skb, handler->header, handler->direction);
	struct run run = {};

	pj_skb_push(skb, link);
	run_program(handler, skb, &run);
	pj_skb_push(skb, -link);
	if (run.failure)
		return pj_count_unjudged(handler, run.failure);
	return pj_count_result(handler, run.match, run.fault);
}

unsigned int pj_judge_list(struct pj_handler *first, struct sk_buff *skb)
{
	struct pj_handler *handler;

	pj_for_each_handler(handler, first)
		if (pj_judge(handler, skb) == NF_DROP)
			return NF_DROP;
	return NF_ACCEPT;
}

static int alloc_scratch(void)
{
	int cpu, error = 0;

	mutex_lock(&scratch_alloc_lock);
	for_each_possible_cpu(cpu) {
		struct scratch *own = per_cpu_ptr(&scratch, cpu);

		if (own->bytes)
			continue;
		/* Not statically: older kernels do not relocate a module's per-CPU pointers. */
		local_lock_init(&own->lock);
		own->bytes = __vmalloc(SCRATCH_SIZE, PJ_GFP);
		if (!own->bytes) {
			error = -ENOMEM;
			break;
		}
	}
	mutex_unlock(&scratch_alloc_lock);
	return error;
}

int pj_judge_prepare(struct predjit_prog *prog)
{
	if (prog->door != PJ_DOOR_RAW)
		return 0;
	/* Packets cannot wait for the compiler. If it fails, those that need it are copied. */
	if (pj_prog_compile_unaligned(prog) == -EINTR)
		return -EINTR;
	return alloc_scratch();
}

void pj_judge_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		vfree(per_cpu_ptr(&scratch, cpu)->bytes);
}
