// SPDX-License-Identifier: GPL-2.0
/*
 * Moves work down to where it is needed, if that runs less often, and within a
 * block towards its first use. Needs the frequencies. Changes no edge.
 */
#include "passes.h"

#define MAX_CLIMB	64		/* blocks up, or nodes down */
#define LONG_WAIT	6		/* nodes between a value and its first use */

static u32 frequency_of(const struct pj_compiler *c, const struct pj_block *b)
{
	return c->graph.estimates[b->id].frequency;
}

/* The lowest block that dominates all uses of @n. */
static struct pj_block *lowest_block(struct pj_compiler *c, const struct pj_node *n)
{
	struct pj_block *lowest = NULL;

	for (struct pj_use *use = n->first_use; use && lowest != n->block; use = use->next) {
		struct pj_block *b = pj_use_position(use)->block;

		lowest = lowest ? pj_common_dominator(c, lowest, b) : b;
	}
	return lowest;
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

	pj_for_args(arg, n) {
		if (arg->block)
			count++;
	}
	return count;
}

/* How often a block may run at most, for moving @n there to pay. */
static u32 frequency_limit(const struct pj_compiler *c, const struct pj_node *n)
{
	u32 now = frequency_of(c, n->block);

	/* Two operands that live on in place of one result must earn their register. */
	if (count_operands(n) > 1 && !pj_is_compare(n))
		return now / 2;
	return now - now / 16 - 1;
}

/* The block for @n on the way up from @b, or NULL if it should stay. */
static struct pj_block *best_block(const struct pj_compiler *c, const struct pj_node *n,
				   struct pj_block *b)
{
	struct pj_block *home = n->block, *best = NULL;
	u32 limit = frequency_limit(c, n);

	for (unsigned int i = 0; b != home && i < MAX_CLIMB; i++, b = b->idom) {
		bool in_another_loop = b->loop && !pj_in_loop(home, b->loop);

		if (frequency_of(c, b) > limit || in_another_loop || is_bare_edge(b))
			continue;
		best = b;
		limit = frequency_of(c, b);
	}
	return best;
}

/* Nothing may come between a call and its arguments or results, so nothing passes a call. */
static bool must_precede(const struct pj_node *n, const struct pj_node *later)
{
	return !later->next || later->op == PJ_ARGUMENT || pj_is_call(later) || pj_uses(later, n) ||
	       (pj_has_effect(later) && !pj_is_repeatable(n));
}

static bool is_step(const struct pj_node *n)
{
	return pj_with_const(n, PJ_ADD) && n->arg[0]->op == PJ_PHI &&
	       pj_is_header(n->arg[0]->block);
}

/* A loop variable steps as late as it can, so that the old value is done with. */
static void step_late(struct pj_compiler *c, struct pj_node *n, struct pj_block *b)
{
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

/* clang often starts all of a block's loads at once, which takes a register for each. */
static void start_late(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node *use = n->next, *before = NULL;
	unsigned int distance = 0;

	if (pj_is_compare(n) || count_operands(n) > 1)
		return;
	for (; distance < MAX_CLIMB && !must_precede(n, use); use = use->next, distance++)
		before = use;
	/* One node in between hides a load's latency. */
	if (distance >= LONG_WAIT)
		pj_move_node(c, n->block, n->op == PJ_LOAD ? before : use, n);
}

static bool can_move(const struct pj_node *n)
{
	return pj_is_repeatable(n) || (n->op == PJ_LOAD && pj_is_private(n));
}

static void sink(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_block *lowest = lowest_block(c, n), *best = NULL;

	if (lowest != n->block && pj_is_repeatable(n))
		best = best_block(c, n, lowest);
	if (best)
		pj_move_node(c, best, best->body.first, n);
	if (is_step(n))
		step_late(c, n, lowest);
	else if (!best && lowest == n->block)
		start_late(c, n);
}

void pj_sink(struct pj_compiler *c)
{
	pj_for_blocks_reverse(b, c) {
		pj_for_body_reverse(n, b) {
			if (can_move(n) && n->uses && pj_work(c, MAX_CLIMB / 16))
				sink(c, n);
		}
	}
}
