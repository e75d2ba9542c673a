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

/* A loop variable steps as late as it can, so that the old value is done with. */
static void step_late(struct pj_node *n)
{
	struct pj_block *b = n->data;
	struct pj_node *before = b == n->block ? n->next : b->body.first;

	if (!pj_with_const(n, PJ_ADD) || n->arg[0]->op != PJ_PHI || !pj_is_header(n->arg[0]->block))
		return;
	if (b != n->block && b->body.first->op == PJ_JUMP && b->in_count == 1) {
		b = b->idom;
		before = b == n->block ? n->next : b->body.first;
	}
	if (b->loop != n->block->loop)
		return;
	for (unsigned int i = 0; before->next && !pj_uses(before, n) && i < MAX_CLIMB; i++)
		before = before->next;
	pj_move_node(b, before, n);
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
			else if (n->data)
				step_late(n);
			pj_for_args(arg, n)
				note_use(c, *arg, n->block);
		}
	}
}
