// SPDX-License-Identifier: GPL-2.0
/*
 * Rewrites a boosted program that has callbacks, before anything else reads it.
 *
 * Each load of a callback's address gives the kernel's own compiled function. That is right
 * for any callee, and it is all that a timer ever gets, so nothing of ours runs after the
 * program has returned. Then some calls are redirected to code that is added at the end:
 *
 *  - bpf_loop() to a function that loops and calls the callback, so that both can be inlined;
 *  - any other call that cannot keep its callback to a stub, which passes our copy instead.
 */
#include "callbacks.h"

#define MOVE		(BPF_ALU64 | BPF_MOV)
#define MOVE32		(BPF_ALU | BPF_MOV)
#define LONG_JUMP	(BPF_JMP32 | BPF_JA)
#define EXIT		(BPF_JMP | BPF_EXIT)

#define LOOP_INSNS	ARRAY_SIZE(loop)
/* The most that one use adds: a test, a loop, and the call that remains with its exit. */
#define INSNS_PER_USE	(3 + LOOP_INSNS + 2)

enum { LIMIT = BPF_REG_6, INDEX, CONTEXT };

/* bpf_loop(), whose arguments are the count, the callback, its context and the flags. */
static const struct bpf_insn loop[] = {
	{ MOVE | BPF_K, BPF_REG_0, .imm = -EINVAL },
	{ BPF_JMP | BPF_JNE | BPF_K, BPF_REG_4, .off = 12 },
	{ MOVE | BPF_K, BPF_REG_0, .imm = -E2BIG },
	{ BPF_JMP32 | BPF_JGT | BPF_K, BPF_REG_1, .off = 10, .imm = PJ_MAX_LOOPS },
	{ MOVE32 | BPF_X, LIMIT, BPF_REG_1 },
	{ MOVE32 | BPF_K, INDEX },
	{ MOVE | BPF_X, CONTEXT, BPF_REG_3 },

	{ BPF_JMP32 | BPF_JGE | BPF_X, INDEX, LIMIT, .off = 5 },
	{ MOVE | BPF_X, BPF_REG_1, INDEX },
	{ MOVE | BPF_X, BPF_REG_2, CONTEXT },
	{ BPF_JMP | BPF_CALL, .src_reg = BPF_PSEUDO_CALL },
	{ BPF_ALU | BPF_ADD | BPF_K, INDEX, .imm = 1 },
	{ BPF_JMP | BPF_JEQ | BPF_K, BPF_REG_0, .off = -6 },

	{ MOVE | BPF_X, BPF_REG_0, INDEX },
	{ EXIT },
};

struct rewriter {
	struct pj_compiler *c;
	const struct pj_boost *boost;
	const struct bpf_insn *old;
	struct pj_callback_uses uses;
	struct bpf_insn *insns;
	u32 *added_for;
	u32 count;
	u32 call;			/* the instruction that is being redirected */
};

static void add(struct rewriter *r, struct bpf_insn insn)
{
	r->added_for[r->count - r->c->first_added] = r->call;
	r->insns[r->count++] = insn;
}

/* Adds @insn, a call or a load, as one of the callback of @use. */
static void add_naming(struct rewriter *r, struct bpf_insn insn, const struct pj_callback_use *use)
{
	insn.off = r->old[use->load].off;
	insn.imm = pj_target_of(&r->old[use->load], use->load) - r->count - 1;
	add(r, insn);
}

/* Skips the next @length instructions, unless the argument is the callback of @use. */
static void add_test(struct rewriter *r, const struct pj_callback_use *use, s16 length)
{
	add(r, (struct bpf_insn){ PJ_WIDE_LOAD, BPF_REG_0, .imm = r->insns[use->load].imm });
	add(r, r->insns[use->load + 1]);
	add(r, (struct bpf_insn){ BPF_JMP | BPF_JNE | BPF_X, use->reg, BPF_REG_0, length });
}

static void add_loops(struct rewriter *r, const struct pj_callback_use *use)
{
	r->insns[r->call] = (struct bpf_insn){ BPF_JMP | BPF_CALL, .src_reg = BPF_PSEUDO_CALL,
					       .off = sizeof(u64), .imm = r->count - r->call - 1 };
	for (; use && pj_work(r->c, LOOP_INSNS); use = use->next) {
		/* The verifier has made sure that the argument is some callback. */
		if (use->next || r->uses.incomplete)
			add_test(r, use, LOOP_INSNS);
		for (const struct bpf_insn *insn = loop; insn < loop + LOOP_INSNS; insn++) {
			if (pj_is_local_call(insn))
				add_naming(r, *insn, use);
			else
				add(r, *insn);
		}
	}
	if (r->uses.incomplete) {
		add(r, r->old[r->call]);
		add(r, (struct bpf_insn){ EXIT });
	}
}

static void add_stub(struct rewriter *r, const struct pj_callback_use *use)
{
	r->insns[r->call] = (struct bpf_insn){ LONG_JUMP, .imm = r->count - r->call - 1 };
	for (; use && pj_work(r->c, 1); use = use->next) {
		add_test(r, use, 2);
		add_naming(r, (struct bpf_insn){ PJ_WIDE_LOAD, use->reg, BPF_PSEUDO_FUNC }, use);
		add(r, (struct bpf_insn){});
	}
	add(r, r->old[r->call]);
	add(r, (struct bpf_insn){ LONG_JUMP, .imm = r->call - r->count });
}

/* A register may still hold a callback's address, and be no argument or one of another type. */
static void drop_stale_uses(struct pj_callback_use **link, const struct pj_signature *signature)
{
	while (*link) {
		enum pj_type type = signature->arguments[(*link)->reg - BPF_REG_1];

		if (signature->helper ? type == PJ_CALLBACK : type != PJ_UNUSED)
			link = &(*link)->next;
		else
			*link = (*link)->next;
	}
}

static enum pj_outcome redirect(struct rewriter *r, const struct pj_callee *callee)
{
	const struct pj_signature *signature = callee ? callee->signature : NULL;
	bool calls_back = signature && pj_takes(signature, PJ_CALLBACK);
	struct pj_callback_use **uses = &r->uses.at[r->call];
	struct pj_compiler *c = r->c;

	if (signature && pj_takes(signature, PJ_KEPT_CALLBACK))
		return PJ_LATER_CALLBACK;
	if (signature)
		drop_stale_uses(uses, signature);
	if (!*uses)
		return calls_back ? PJ_KERNEL_CALLBACK : PJ_NO_CALL;
	if (!signature || !signature->helper) {
		c->any_call_may_call_back = true;
		if (!r->boost->none_keeps_callbacks)
			return PJ_LATER_CALLBACK;
	}
	if (r->boost->leaves_callbacks || !pj_is_enabled(c, PJ_PASS_HELPERS))
		return PJ_KERNEL_CALLBACK;
	if (signature && signature->helper == BPF_FUNC_loop && callee->proven &&
	    !r->boost->keeps_calls) {
		add_loops(r, *uses);
		return PJ_INLINED_CALLBACK;
	}
	if (!c->cpu.takes_callbacks)
		return PJ_KERNEL_CALLBACK;
	add_stub(r, *uses);
	return PJ_OWN_CALLBACK;
}

static size_t most_added(struct rewriter *r)
{
	size_t count = 0;

	for (u32 pc = 0; pc < r->count && pj_work(r->c, 1); pc++) {
		for (const struct pj_callback_use *use = r->uses.at[pc]; use; use = use->next)
			count += INSNS_PER_USE;
	}
	return count;
}

static void load_kernel_addresses(struct rewriter *r)
{
	for (u32 pc = 0; pc < r->count && pj_work(r->c, 1); pc++) {
		u64 address;

		if (!pj_loads_callback(&r->old[pc]))
			continue;
		address = r->boost->functions[r->old[pc + 1].imm];
		r->insns[pc] = (struct bpf_insn){ PJ_WIDE_LOAD, r->old[pc].dst_reg, .imm = address };
		r->insns[pc + 1].imm = address >> 32;
	}
}

/* It needs the decoder's form of each load of a callback, and replaces c->request. */
void pj_resolve_callbacks(struct pj_compiler *c)
{
	const struct pj_boost *boost = c->request->boost;
	struct rewriter r = { c, boost, c->request->insns, .count = c->request->count };
	struct pj_arena *unit = &c->resources.unit;
	struct pj_request *request;
	size_t room;

	if (!boost->functions)
		return;
	pj_find_callback_uses(c, &r.uses);
	room = most_added(&r);
	r.insns = pj_table(c, unit, r.count + room, sizeof(*r.insns));
	r.added_for = pj_table(c, unit, room + 1, sizeof(*r.added_for));
	if (c->error)
		return;
	memcpy(r.insns, r.old, r.count * sizeof(*r.insns));
	load_kernel_addresses(&r);
	c->any_call_may_call_back = r.uses.incomplete;
	c->added_for = r.added_for;
	c->first_added = r.count;

	for (; r.call < c->first_added && pj_work(c, 1); r.call++) {
		const struct bpf_insn *insn = &r.old[r.call];
		enum pj_outcome outcome;

		if (insn->code != (BPF_JMP | BPF_CALL) || pj_is_local_call(insn))
			continue;
		outcome = redirect(&r, pj_is_kfunc_call(insn) ? NULL :
				       pj_callee_of(boost, pj_call_address(c, insn->imm)));
		if (boost->outcomes)
			boost->outcomes[r.call] = outcome;
	}
	request = pj_alloc(c, unit, sizeof(*request));
	*request = *c->request;
	request->insns = r.insns;
	request->count = r.count;
	c->request = request;
}

static void restore_origin(const struct pj_compiler *c, struct pj_node *n)
{
	if (n->insn >= c->first_added && n->insn != PJ_NO_INSN)
		n->insn = c->added_for[n->insn - c->first_added];
}

/* In dumps and reports, the code that was added for a call counts as that call. */
void pj_restore_origins(struct pj_compiler *c)
{
	if (!c->added_for)
		return;
	pj_for_blocks(b, c) {
		pj_for_phis(n, b)
			restore_origin(c, n);
		pj_for_body(n, b)
			restore_origin(c, n);
	}
}
