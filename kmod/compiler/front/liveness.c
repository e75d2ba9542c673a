// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the eBPF registers that are live into each block. Most are not, and SSA
 * construction would otherwise spend its time on phis that nothing uses.
 */
#include "ebpf.h"

#define RESULT		BIT(BPF_REG_0)
#define ARGUMENTS	PJ_ARGUMENT_REGS
#define CALLEE_SAVED	PJ_CALLEE_SAVED_REGS

/* Reads may be overstated, and writes understated. */
struct effect {
	u16 reads, writes;
};

static struct effect effect_of(const struct pj_compiler *c, u32 pc)
{
	const struct bpf_insn *insn = &c->request->insns[pc];
	u16 dst = BIT(insn->dst_reg), src = BIT(insn->src_reg);
	u16 operand = BPF_SRC(insn->code) == BPF_X ? src : 0, saved;

	switch (BPF_CLASS(insn->code)) {
	case BPF_ALU:
	case BPF_ALU64:
		return (struct effect){ operand | (BPF_OP(insn->code) == BPF_MOV ? 0 : dst), dst };
	case BPF_LD:
		return (struct effect){ 0, dst };
	case BPF_LDX:
		return (struct effect){ src, dst };
	case BPF_ST:
		return (struct effect){ dst };
	case BPF_STX:
		return (struct effect){ dst | src | (insn->imm == BPF_CMPXCHG ? RESULT : 0) };
	}
	switch (BPF_OP(insn->code)) {
	case BPF_JA:
		return (struct effect){};
	case BPF_EXIT:
		return (struct effect){ RESULT, ARGUMENTS | CALLEE_SAVED };
	case BPF_OP(PJ_VERIFIED_TAIL_CALL):
		return (struct effect){ ARGUMENTS | BIT(PJ_TAIL_CALL_COUNT), RESULT | ARGUMENTS };
	case BPF_CALL:
		saved = pj_is_local_call(insn) && !pj_callee_at(c, pc)->compiled ? CALLEE_SAVED : 0;
		return (struct effect){ ARGUMENTS | saved, RESULT | ARGUMENTS | saved };
	default:
		return (struct effect){ dst | operand };
	}
}

struct block_state {
	struct pj_block *next_pending;
	u16 writes;
	bool pending;
};

/* Returns a bit for each register, by block index. The blocks must be in order, and unfilled. */
u32 *pj_live_registers(struct pj_compiler *c)
{
	struct block_state *states = pj_scratch_table(c, struct block_state, c->graph.block_count);
	u32 *live = pj_scratch_table(c, u32, c->graph.block_count);
	struct pj_block *pending = NULL;

	pj_for_blocks(b, c) {
		u32 start = b->body.last->insn;
		u16 writes = 0;

		for (u32 pc = start; pc - start < b->length;
		     pc = pj_next_insn(c->request->insns + pc, pc)) {
			struct effect effect = effect_of(c, pc);

			live[b->index] |= effect.reads & ~writes;
			writes |= effect.writes;
		}
		states[b->index] = (struct block_state){ pending, writes, true };
		pending = b;
	}
	while (pending && pj_work(c, pending->in_count)) {
		const struct pj_block *b = pending;

		pending = states[b->index].next_pending;
		states[b->index].pending = false;
		pj_for_in(e, b) {
			struct block_state *state = &states[e->from->index];
			u32 added = live[b->index] & ~state->writes & ~live[e->from->index];

			live[e->from->index] |= added;
			if (added && !state->pending) {
				*state = (struct block_state){ pending, state->writes, true };
				pending = e->from;
			}
		}
	}
	return live;
}
