// SPDX-License-Identifier: GPL-2.0
/*
 * Literal pools, for CPUs without movw. A load reaches 4 KiB ahead, so a pool
 * goes after the first jump or return past half of that. If none comes in time,
 * a jump is added over it.
 *
 * Needs the final layout; no A32 branch is ever lengthened, so the distances
 * hold. Turns each A32_LITERAL into a load from its pool.
 */
#include "arm.h"

#define MAX_LOADS	64
#define REACH		4096
#define DUE		(REACH / 2)
/* This leaves room for one more instruction, the pool and its jump. */
#define OVERDUE		(REACH - 4 * (PJ_MAX_WORDS + MAX_LOADS + 1))

struct pool {
	struct pj_minsn *loads[MAX_LOADS];
	u32 offsets[MAX_LOADS];
	unsigned int count;
	u32 offset;			/* of the cursor */
};

static struct pj_minsn *put(struct pj_mfunction *f, struct pool *pool, enum a32_opcode opcode,
			    s32 imm)
{
	pool->offset += sizeof(u32);
	return pj_put(f, opcode, PJ_NO_REG, PJ_NO_REG, imm);
}

/* Puts the pool at the cursor, which follows @jump. */
static void flush(struct pj_mfunction *f, struct pool *pool, const struct pj_minsn *jump)
{
	u32 start = pool->offset;

	f->origin = PJ_NO_INSN;
	for (unsigned int i = 0; i < pool->count; i++) {
		const struct pj_minsn *word = jump->next;
		struct pj_minsn *load = pool->loads[i];
		u32 at = start;

		/* Loads of one value share its word. */
		for (; word != f->before && word->k.imm != load->k.imm; word = word->next)
			at += sizeof(u32);
		if (word == f->before)
			put(f, pool, A32_WORD, load->k.imm);
		pj_set_opcode(f, load, A32_LDR);
		load->reg[0] = A32_PC;
		load->k.imm = at - pool->offsets[i] - A32_PC_AHEAD;
	}
	pool->count = 0;
}

static void flush_if_due(struct pj_mfunction *f, struct pool *pool, const struct pj_minsn *insn)
{
	bool ends_flow = pj_is_transfer(insn) && !insn->cond && insn->class != PJ_CLASS_CALL;
	u32 start = pool->offset, waited = start - pool->offsets[0];
	struct pj_minsn *jump;

	if (ends_flow && waited > DUE) {
		flush(f, pool, insn);
	} else if (waited > OVERDUE || pool->count == MAX_LOADS) {
		f->origin = insn->origin;
		jump = put(f, pool, A32_B, 0);
		flush(f, pool, jump);
		jump->k.imm = pool->offset - start;
	}
}

void a32_place_literals(struct pj_mfunction *f)
{
	struct pool *pool = pj_scratch(f->c, struct pool);
	struct pj_minsn *last = NULL;

	for (struct pj_mblock *b = f->entry; b && pj_work(f->c, 1); b = b->next) {
		for (struct pj_minsn *insn = b->first; insn; insn = f->before) {
			if (insn->opcode == A32_LITERAL) {
				pool->loads[pool->count] = insn;
				pool->offsets[pool->count++] = pool->offset;
			}
			pool->offset += insn->words * sizeof(u32);
			pj_set_cursor(f, b, insn->next);
			if (pool->count)
				flush_if_due(f, pool, insn);
			last = insn;
		}
	}
	/* Control never runs off the end of a function. */
	flush(f, pool, last);
}
