// SPDX-License-Identifier: GPL-2.0
/* Moves work down to where it is needed, if that runs less often. */
#include "passes.h"

#define MAX_CLIMB	64		/* blocks up, or nodes down */
#define LONG_WAIT	6		/* nodes between a value and its first use */

/* node->data is the lowest block that dominates all uses seen so far. */
static void note_use(struct pj_compiler *c, struct pj_node *value, const struct pj_block *where)
{
	if (value->block)
		value->data = pj_common_dominator(c, value->data, where);
}

/* Filling an empty edge would cost a jump that is not there now. */
static bool is_bare_edge(const struct pj_block *b)
{
	return pj_only_jumps(b) && !b->cold && b->in_count == 1 && b->in->from->loop == b->loop &&
	       !pj_enters_loop(b->out);
}

static unsigned int count_operands(const struct pj_node *n)
{
	unsigned int count = 0;
	struct pj_node **arg;

	pj_for_args(arg, n) {
		if ((*arg)->block)
			count++;
	}
	return count;
}

/* How often a block may run at most, for moving @n there to pay. */
static u32 frequency_limit(const struct pj_node *n)
{
	u32 now = n->block->frequency;

	/* Two operands that live on in place of one result must earn their register. */
	if (count_operands(n) > 1 && n->op != PJ_CMP)
		return now / 2;
	return now - now / 16 - 1;
}

static struct pj_block *best_block(const struct pj_node *n)
{
	struct pj_block *home = n->block, *best = NULL, *b = n->data;
	u32 limit = frequency_limit(n);

	for (unsigned int i = 0; b != home && i < MAX_CLIMB; i++, b = b->idom) {
		bool in_another_loop = b->loop && !pj_in_loop(home, b->loop);

		if (b->frequency > limit || in_another_loop || is_bare_edge(b))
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
	       (pj_has_effect(later) && !pj_is_repeatable(n));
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
	struct pj_node *before;

	if (b != n->block && pj_only_jumps(b) && b->in_count == 1)
		b = b->idom;
	if (b->loop != n->block->loop)
		return;
	before = b == n->block ? n->next : b->body.first;
	for (unsigned int i = 0; i < MAX_CLIMB && !must_precede(n, before); i++)
		before = before->next;
	pj_move_node(c, b, before, n);
}

static bool may_start_late(const struct pj_node *n)
{
	return pj_is_repeatable(n) || (n->op == PJ_LOAD && pj_is_private(n));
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
		pj_move_node(c, n->block, n->op == PJ_LOAD ? before : use, n);
}

void pj_sink(struct pj_compiler *c)
{
	struct pj_block *b, *best;
	struct pj_node *n, **arg;
	struct pj_edge *e;

	pj_for_blocks_reverse(b, c) {
		pj_for_out(e, b) {
			pj_for_phis(n, e->to)
				note_use(c, pj_incoming(e, n), b);
		}
		pj_for_body_reverse(n, b) {
			c->resources.work += MAX_CLIMB / 16;
			best = pj_is_repeatable(n) ? best_block(n) : NULL;
			if (best)
				pj_move_node(c, best, best->body.first, n);
			if (is_step(n))
				step_late(n);
			else if (!best && may_start_late(n))
				start_late(n);
			pj_for_args(arg, n)
				note_use(c, *arg, n->block);
		}
	}
}
