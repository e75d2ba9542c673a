// SPDX-License-Identifier: GPL-2.0
/*
 * Finds which callbacks each call of the kernel may be given. It follows each one's address
 * from its load, through copies and into called functions. It may find too many.
 */
#include "callbacks.h"

/* A set of holders has a bit for each register with the address, and one for a stack slot. */
#define SPILLED		BIT(15)

struct state {
	struct state *next_pending;
	u32 load;			/* plus one. The holders are of that load's address. */
	u16 holders;			/* before the instruction */
	bool pending;
};

struct tracer {
	struct pj_compiler *c;
	struct pj_callback_uses *uses;
	struct state *states, *pending;	/* by instruction */
	u32 load;
	s16 slot;			/* where the address was last spilled */
};

static void reach(struct tracer *t, u64 pc, u16 holders)
{
	struct state *state;

	if (pc >= t->c->request->count)
		return;
	state = &t->states[pc];
	if (state->load != t->load + 1)
		*state = (struct state){ .load = t->load + 1 };
	if (holders & ~state->holders && !state->pending) {
		state->pending = true;
		state->next_pending = t->pending;
		t->pending = state;
	}
	state->holders |= holders;
}

static void add_use(struct tracer *t, u32 pc, unsigned int reg)
{
	const struct bpf_insn *insns = t->c->request->insns;
	struct pj_callback_use **link = &t->uses->at[pc];

	for (; *link && pj_work(t->c, 1); link = &(*link)->next) {
		if ((*link)->reg == reg && insns[(*link)->load + 1].imm == insns[t->load + 1].imm)
			return;
	}
	*link = pj_scratch(t->c, struct pj_callback_use);
	**link = (struct pj_callback_use){ NULL, t->load, reg };
}

static u16 pass_call(struct tracer *t, const struct bpf_insn *insn, u32 pc, u16 holders)
{
	if (pj_is_local_call(insn))
		reach(t, pj_target_of(insn, pc), holders & PJ_ARGUMENT_REGS);
	for (unsigned int reg = BPF_REG_1; reg <= BPF_REG_5 && !pj_is_local_call(insn); reg++) {
		if (holders & BIT(reg))
			add_use(t, pc, reg);
	}
	if (pj_may_be_inlined_call(insn))
		return holders & ~BIT(BPF_REG_0);
	return holders & (PJ_CALLEE_SAVED_REGS | SPILLED);
}

/* Returns the holders after the instruction. */
static u16 pass(struct tracer *t, const struct bpf_insn *insn, u32 pc, u16 holders)
{
	u16 dst = BIT(insn->dst_reg), src = BIT(insn->src_reg);
	bool copies = false, loses = false;

	switch (BPF_CLASS(insn->code)) {
	case BPF_ALU:
	case BPF_ALU64:
		src = BPF_SRC(insn->code) == BPF_X ? src : 0;
		copies = BPF_OP(insn->code) == BPF_MOV && holders & src;
		loses = BPF_OP(insn->code) != BPF_MOV && holders & (dst | src);
		break;
	case BPF_LDX:
		copies = holders & SPILLED && insn->src_reg == BPF_REG_10 && insn->off == t->slot;
		break;
	case BPF_LD:
		break;
	case BPF_ST:
		return holders;
	case BPF_STX:
		if (!(holders & src))
			return holders;
		/* The slot is only a guess at where it will be loaded from. */
		t->uses->incomplete = true;
		t->slot = insn->off;
		return holders | SPILLED;
	default:
		t->uses->incomplete |= BPF_OP(insn->code) == BPF_EXIT && holders & BIT(BPF_REG_0);
		return BPF_OP(insn->code) == BPF_CALL ? pass_call(t, insn, pc, holders) : holders;
	}
	t->uses->incomplete |= loses;
	return copies ? holders | dst : holders & ~dst;
}

static void follow(struct tracer *t)
{
	const struct bpf_insn *insns = t->c->request->insns;

	reach(t, t->load + 2, BIT(insns[t->load].dst_reg));
	while (t->pending && pj_work(t->c, 1)) {
		struct state *state = t->pending;
		u32 pc = state - t->states;
		const struct bpf_insn *insn = &insns[pc];
		u16 holders;

		t->pending = state->next_pending;
		state->pending = false;
		holders = pass(t, insn, pc, state->holders);
		if (pj_has_target(insn) && !pj_is_local_call(insn))
			reach(t, pj_target_of(insn, pc), holders);
		if (pj_falls_through(insn))
			reach(t, pj_next_insn(insn, pc), holders);
	}
}

/* The result lasts until the end of the pass. */
void pj_find_callback_uses(struct pj_compiler *c, struct pj_callback_uses *uses)
{
	const struct pj_request *request = c->request;
	struct tracer t = { c, uses, pj_scratch_table(c, struct state, request->count) };

	uses->at = pj_scratch_table(c, struct pj_callback_use *, request->count);
	for (; t.load < request->count && pj_work(c, 1); t.load++) {
		if (pj_loads_callback(&request->insns[t.load]))
			follow(&t);
	}
}
