// SPDX-License-Identifier: GPL-2.0
/* Moves work down to where it is needed, if that runs less often. */
#include "passes.h"

#define MAX_CLIMB	64
#define LONG_WAIT	6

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
	       b->in->from->loop == b->loop &&
	       !(pj_is_header(b->out[0].to) && !pj_is_back_edge(b->out));
}

static bool can_move(const struct pj_node *n)
{
	return pj_is_pure(n) || n->flags & PJ_IMMUTABLE;
}

static unsigned int count_operands(const struct pj_node *n)
{
	unsigned int count = 0;
	struct pj_node **arg;

	pj_for_args(arg, n)
		count += !!(*arg)->block;
	return count;
}

static struct pj_block *best_block(const struct pj_node *n)
{
	struct pj_block *home = n->block, *best = NULL, *b = n->data;
	u32 limit;

	/* Two operands that live on in place of one result must earn their register. */
	limit = count_operands(n) > 1 && n->op != PJ_CMP ?
			home->frequency / 2 :
			home->frequency - home->frequency / 16 - 1;
	for (unsigned int i = 0; b != home && i < MAX_CLIMB; i++, b = b->idom) {
		if (b->frequency > limit || is_bare_edge(b) ||
		    (b->loop && !pj_in_loop(home, b->loop)))
			continue;
		best = b;
		limit = b->frequency;
	}
	return best;
}

/* Nothing may come between a call and its results, so nothing passes a call. */
static bool must_precede(const struct pj_node *n, const struct pj_node *later)
{
	return !later->next || later->op == PJ_CALL || pj_uses(later, n) ||
	       (pj_has_effect(later) && !can_move(n));
}

static bool is_step(const struct pj_node *n)
{
	return pj_with_const(n, PJ_ADD) && n->arg[0]->op == PJ_PHI &&
	       pj_is_header(n->arg[0]->block);
}

/* A loop variable steps as late as it can, so that the old value is done with. */
static void step_late(struct pj_node *n)
{
	struct pj_block *b = n->data;
	struct pj_node *before = b == n->block ? n->next : b->body.first;

	if (b != n->block && b->body.first->op == PJ_JUMP && b->in_count == 1) {
		b = b->idom;
		before = b == n->block ? n->next : b->body.first;
	}
	if (b->loop != n->block->loop)
		return;
	for (unsigned int i = 0; i < MAX_CLIMB && !must_precede(n, before); i++)
		before = before->next;
	pj_move_node(b, before, n);
}

/* clang often starts all of a block's loads at once, which takes a register for each. */
static void start_late(struct pj_node *n)
{
	struct pj_node *use = n->next, *before = NULL;
	unsigned int distance = 0;

	if (n->op == PJ_CMP || count_operands(n) > 1 || n->data != n->block)
		return;
	for (; distance < MAX_CLIMB && !must_precede(n, use); use = use->next, distance++)
		before = use;
	/* One node in between hides a load's latency. */
	if (distance >= LONG_WAIT)
		pj_move_node(n->block, n->op == PJ_LOAD ? before : use, n);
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
			c->work += MAX_CLIMB / 16;
			best = can_move(n) ? best_block(n) : NULL;
			if (best)
				pj_move_node(best, best->body.first, n);
			else if (is_step(n))
				step_late(n);
			else if (can_move(n) || (n->op == PJ_LOAD && pj_is_private(c, n)))
				start_late(n);
			pj_for_args(arg, n)
				note_use(c, *arg, n->block);
		}
	}
}
