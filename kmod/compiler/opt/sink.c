// SPDX-License-Identifier: GPL-2.0
/* Moves work down to where it is needed, if that runs less often. */
#include "passes.h"

#define MAX_CLIMB 64

/* node->data is the lowest block that dominates all uses seen so far. */
static void note_use(struct pj_compiler *c, struct pj_node *value, const struct pj_block *where)
{
	if (value->block)
		value->data = pj_common_dominator(c, value->data, where);
}

/* Filling an empty edge would cost a jump that is not there now. */
static bool is_bare_edge(const struct pj_block *b)
{
	return b->body.first->op == PJ_JUMP && !b->cold && b->in_count == 1 &&
	       b->in->from->loop == b->loop && !(pj_is_header(b->out[0].to) && !pj_is_back_edge(b->out));
}

static struct pj_block *best_block(const struct pj_node *n)
{
	struct pj_block *home = n->block, *best = NULL, *b = n->data;
	unsigned int operands = 0;
	struct pj_node **arg;
	u32 limit;

	pj_for_args(arg, n)
		operands += !!(*arg)->block;
	/* Two operands that live on in place of one result must earn their register. */
	limit = operands > 1 && n->op != PJ_CMP ? home->frequency / 2 :
						  home->frequency - home->frequency / 16 - 1;
	for (unsigned int i = 0; b != home && i < MAX_CLIMB; i++, b = b->idom) {
		if (b->frequency > limit || is_bare_edge(b) || (b->loop && !pj_in_loop(home, b->loop)))
			continue;
		best = b;
		limit = b->frequency;
	}
	return best;
}

void pj_sink(struct pj_compiler *c)
{
	struct pj_block *b, *best;
	struct pj_node *n, **arg;
	struct pj_edge *e;

	pj_for_blocks_reverse(b, c) {
		pj_for_out(e, b) {
			pj_for_phis(n, e->to)
				note_use(c, pj_value(e, n), b);
		}
		pj_for_body_reverse(n, b) {
			best = pj_is_pure(n) || n->flags & PJ_IMMUTABLE ? best_block(n) : NULL;
			if (best)
				pj_move_node(best, best->body.first, n);
			pj_for_args(arg, n)
				note_use(c, *arg, n->block);
		}
	}
}
