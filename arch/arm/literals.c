// SPDX-License-Identifier: GPL-2.0
/*
 * Literal pools, for CPUs without movw. A load reaches 4 KiB ahead, so a pool
 * goes after a jump or return once it is due, and behind a jump of its own if
 * none comes in time. No A32 branch is ever lengthened, so the distances hold.
 */
#include "arm.h"

#define MAX_LOADS	64
#define REACH		4096
#define DUE		(REACH / 2)
#define OVERDUE		(REACH - 4 * MAX_LOADS - 16)	/* with room for the pool and its jump */

struct pool {
	struct pj_word *loads[MAX_LOADS];
	u32 offsets[MAX_LOADS];
	unsigned int count;
};

/* Puts the pool after @w, which ends at @offset. Returns its last word. */
static struct pj_word *flush(struct pj_compiler *c, struct pool *pool, struct pj_block *b,
			     struct pj_word *w, u32 *offset)
{
	struct pj_word data = { .insn = PJ_NO_INSN }, *first = w;
	u32 start = *offset;

	for (unsigned int i = 0; i < pool->count; i++) {
		struct pj_word *literal = first;
		u32 at = start;

		data.bits = pool->loads[i]->address;
		/* Loads of one value share its literal. */
		for (; literal != w && literal->next->bits != data.bits; literal = literal->next)
			at += sizeof(u32);
		if (literal == w) {
			pj_link_word(b, w, pj_copy_word(c, &data));
			w = w->next;
			*offset += sizeof(u32);
		}
		/* This is never negative, as a jump lies between. */
		pool->loads[i]->bits |= at - pool->offsets[i] - A32_PC_AHEAD;
	}
	pool->count = 0;
	return w;
}

static struct pj_word *flush_behind_jump(struct pj_compiler *c, struct pool *pool,
					 struct pj_block *b, struct pj_word *w, u32 *offset)
{
	struct pj_word word = { .bits = A32_B, .insn = w->insn }, *jump = pj_copy_word(c, &word);
	u32 start = *offset;

	pj_link_word(b, w, jump);
	*offset += sizeof(u32);
	w = flush(c, pool, b, jump, offset);
	c->backend->aim(&jump->bits, *offset - start);
	return w;
}

void a32_place_literals(struct pj_compiler *c)
{
	struct pool *pool = pj_scratch(c, struct pool);
	struct pj_block *b;
	struct pj_word *w;
	u32 offset = 0;

	pj_for_layout(b, c) {
		bool last = !b->follower || b->follower == c->general_start;

		pj_for_words(w, b) {
			u32 waited;

			if (w->traits & PJ_LITERAL) {
				pool->loads[pool->count] = w;
				pool->offsets[pool->count++] = offset;
			}
			offset += sizeof(u32);
			if (!pool->count)
				continue;
			waited = offset - pool->offsets[0];
			if (pj_ends_flow(w) && (waited > DUE || (last && !w->next)))
				w = flush(c, pool, b, w, &offset);
			else if (waited > OVERDUE || pool->count == MAX_LOADS)
				w = flush_behind_jump(c, pool, b, w, &offset);
		}
	}
}
