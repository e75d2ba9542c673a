// SPDX-License-Identifier: GPL-2.0
/* One handler: the verdict for each outcome, its counters and its log. */
#define pr_fmt(format) KBUILD_MODNAME ": " format

#include <linux/netdevice.h>
#include <linux/ratelimit.h>

#include "handler.h"

#define LOG_INTERVAL	(30 * HZ)
#define LOG_BURST	5

static void init_log(struct ratelimit_state *log)
{
	ratelimit_state_init(log, LOG_INTERVAL, LOG_BURST);
	/* The counters already tell how many lines were left out. */
	ratelimit_set_flags(log, RATELIMIT_MSG_ON_RELEASE);
}

static bool reads_packet_type(const struct predjit_prog *prog)
{
	for (u32 i = 0; i < prog->insn_count; i++)
		if (BPF_CLASS(prog->filter[i].code) == BPF_LD &&
		    prog->filter[i].k == (u32)(SKF_AD_OFF + SKF_AD_PKTTYPE))
			return true;
	return false;
}

static enum pj_fast_path choose_fast_path(const struct pj_handler *handler)
{
	const struct predjit_prog *prog = handler->prog;

	if (prog->image.metered_loops || prog->unaligned.metered_loops ||
	    prog->image.writes_buffer || handler->wire_vlan)
		return PJ_FAST_NONE;
	if (prog->door == PJ_DOOR_CLASSIC)
		return reads_packet_type(prog) ? PJ_FAST_NONE : PJ_FAST_CLASSIC;
	/* entries[0] is NULL only if the image for unaligned buffers is missing. */
	return handler->entries[0] ? PJ_FAST_RAW : PJ_FAST_NONE;
}

struct pj_handler *pj_handler_create(struct predjit_prog *prog, const struct predjit_attach *attach)
{
	struct pj_handler *handler = kzalloc(sizeof(*handler), PJ_GFP);
	enum predjit_action action = attach->action;
	int cpu;

	if (!handler)
		return NULL;
	/* This allocator heeds __GFP_NORETRY, but not __GFP_RETRY_MAYFAIL. */
	handler->counters = alloc_percpu_gfp(struct pj_counters, PJ_GFP | __GFP_NORETRY);
	if (!handler->counters) {
		kfree(handler);
		return NULL;
	}
	for_each_possible_cpu(cpu)
		u64_stats_init(&per_cpu_ptr(handler->counters, cpu)->sync);

	handler->prog = pj_prog_get(prog);
	handler->verdicts[PJ_MATCH] = action == PREDJIT_ACTION_DROP ? NF_DROP : NF_ACCEPT;
	handler->verdicts[PJ_MISS] = action == PREDJIT_ACTION_KEEP ? NF_DROP : NF_ACCEPT;
	handler->verdicts[PJ_FAILED_GUARD] = handler->verdicts[PJ_MISS];
	handler->verdicts[PJ_UNJUDGED] = action == PREDJIT_ACTION_COUNT ? NF_ACCEPT : NF_DROP;
	handler->wire_vlan = attach->flags & PREDJIT_ATTACH_WIRE_VLAN;
	memcpy(handler->entries, prog->entries, sizeof(handler->entries));
	handler->fast_path = choose_fast_path(handler);
	handler->budget = attach->budget;
	handler->direction = attach->direction;
	handler->action = action;
	init_log(&handler->guard_log);
	init_log(&handler->unjudged_log);
	strscpy(handler->name, attach->name[0] ? attach->name : prog->name, sizeof(handler->name));
	return handler;
}

static void destroy(struct rcu_head *rcu)
{
	struct pj_handler *handler = container_of(rcu, struct pj_handler, rcu);

	predjit_free(handler->prog);
	free_percpu(handler->counters);
	kfree(handler);
}

void pj_handler_retire(struct pj_handler *handler)
{
	call_rcu(&handler->rcu, destroy);
}

/* Names are users' text. The escapes keep them from ending the line or driving a terminal. */
static __printf(3, 4) unsigned int count_and_log(struct pj_handler *handler,
						 enum pj_run_outcome outcome, const char *format, ...)
{
	unsigned int verdict = pj_count(handler, outcome);
	const char *device = handler->dev->name;
	va_list args;

	if (!__ratelimit(outcome == PJ_UNJUDGED ? &handler->unjudged_log : &handler->guard_log))
		return verdict;
	va_start(args, format);
	pr_notice("%*pEhp %s: handler '%*pEhp' %s a packet that %pV\n",
		  (int)strnlen(device, IFNAMSIZ), device,
		  handler->direction == PREDJIT_INGRESS ? "ingress" : "egress",
		  (int)strlen(handler->name), handler->name,
		  verdict == NF_DROP ? "dropped" : "passed", &(struct va_format) { format, &args });
	va_end(args);
	return verdict;
}

unsigned int pj_count_unjudged(struct pj_handler *handler, const char *cause)
{
	return count_and_log(handler, PJ_UNJUDGED, "it could not judge: %s", cause);
}

unsigned int pj_count_fault(struct pj_handler *handler, u32 fault)
{
	static const char *const causes[] = {
		[PREDJIT_FAULT_BOUNDS] = "an access out of bounds",
		[PREDJIT_FAULT_ALIGNMENT] = "a misaligned atomic operation",
		[PREDJIT_FAULT_TRAP] = "a trap",
	};

	if (PJ_FAULT_KIND(fault) == PJ_FAULT_BUDGET)
		return pj_count_unjudged(handler, "the loop budget ran out");
	return count_and_log(handler, PJ_FAILED_GUARD, "failed a guard: %s at instruction %u",
			     causes[PJ_FAULT_KIND(fault)], PJ_FAULT_INSN(fault));
}

static u64 total(const struct pj_handler *handler, enum pj_run_outcome outcome)
{
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu) {
		const struct pj_counters *counters = per_cpu_ptr(handler->counters, cpu);
		unsigned int sequence;
		u64 packets;

		do {
			sequence = u64_stats_fetch_begin(&counters->sync);
			packets = counters->total[outcome] + READ_ONCE(counters->recent[outcome]);
		} while (u64_stats_fetch_retry(&counters->sync, sequence));
		sum += packets;
	}
	return sum;
}

void pj_handler_describe(const struct pj_handler *handler, struct predjit_hook *entry)
{
	const struct predjit_prog *prog = handler->prog;

	entry->ifindex = handler->dev->ifindex;
	entry->direction = handler->direction;
	entry->action = handler->action;
	entry->flags = handler->wire_vlan ? PREDJIT_ATTACH_WIRE_VLAN : 0;
	entry->budget = handler->budget;
	entry->door = prog->door;
	entry->insn_count = prog->insn_count;
	entry->code_size = prog->image.size;
	entry->matches = total(handler, PJ_MATCH);
	entry->failed_guards = total(handler, PJ_FAILED_GUARD);
	entry->unjudged = total(handler, PJ_UNJUDGED);
	entry->faults = entry->failed_guards + entry->unjudged;
	entry->packets = total(handler, PJ_MISS) + entry->matches + entry->faults;
	strscpy(entry->device, handler->dev->name, sizeof(entry->device));
	strscpy(entry->name, prog->name, sizeof(entry->name));
	strscpy(entry->handler_name, handler->name, sizeof(entry->handler_name));
}
