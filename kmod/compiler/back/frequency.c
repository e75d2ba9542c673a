// SPDX-License-Identifier: GPL-2.0
/*
 * The pass "estimate": guesses how likely each branch is, and how often each
 * block runs. Needs the order and the loops. Leaves those guesses, and a block
 * on each critical edge that "sink" may want to move work to.
 */
#include "passes.h"

#define ENTRY_FREQUENCY	(1 << 20)
#define MAX_FREQUENCY	(1 << 30)
#define ITERATIONS	8		/* the assumed trip count of every loop */

/* Could "sink" move an operand of a phi onto @e, which is critical and seldom taken? */
static bool wants_block(const struct pj_edge *e)
{
	if (!pj_has_branch(e->from) || !e->to->phis.first || !(e->to->cold || pj_leaves_loop(e)))
		return false;
	pj_for_phis(phi, e->to) {
		const struct pj_node *value = pj_incoming(e, phi);

		if (pj_is_repeatable(value) && value->uses == 1)
			return true;
	}
	return false;
}

/* Such a block is taken for an early exit, for packets that the program ignores. */
static bool returns_constant(const struct pj_block *b)
{
	if (b->body.first->op == PJ_JUMP)
		b = b->out[0].to;
	if (b->body.first->op != PJ_RETURN)
		return false;
	pj_for_args(arg, b->body.first) {
		if (!pj_is_const(arg))
			return false;
	}
	return true;
}

/* "x == constant" is unlikely, unless the other edge is an early exit. */
static bool is_unlikely_equality(const struct pj_edge *e)
{
	const struct pj_node *test = e->from->body.last->arg[0];

	if (!pj_is_compare(test) ||
	    pj_canonical_cond(pj_cond_if(test->cond, pj_is_true_edge(e))) != PJ_EQ)
		return false;
	return pj_is_const(test->arg[1]) && test->arg[1]->imm &&
	       !returns_constant(pj_other_edge(e)->to);
}

/* A branch is taken in proportion to the weights of its two edges. */
static unsigned int weight(const struct pj_edge *e)
{
	if (e->to->cold)
		return 1;
	if (pj_is_back_edge(e) && e->to->seldom_repeats)
		return PJ_CERTAIN / ITERATIONS;
	if (pj_leaves_loop(e) && !e->from->loop->header->seldom_repeats)
		return PJ_CERTAIN / ITERATIONS / 2;
	if (returns_constant(e->to))
		return PJ_CERTAIN / 4;
	return is_unlikely_equality(e) ? PJ_CERTAIN * 2 / 3 : PJ_CERTAIN;
}

static u32 frequency_of(const struct pj_compiler *c, const struct pj_block *b)
{
	u64 frequency = b == c->graph.entry ? ENTRY_FREQUENCY : 0;

	pj_for_in(e, b) {
		const struct pj_estimate *from = &c->graph.estimates[e->from->id];
		u32 share = pj_is_true_edge(e) ? from->probability : PJ_CERTAIN - from->probability;

		if (!pj_is_back_edge(e))
			frequency += pj_weigh(from->frequency, share);
	}
	if (pj_is_header(b) && !b->seldom_repeats)
		frequency *= ITERATIONS;
	/* Many branches in a row must not round it down to zero. */
	frequency = max_t(u64, frequency, b->cold ? 1 : PJ_CERTAIN);
	return min_t(u64, frequency, MAX_FREQUENCY);
}

static u32 probability_of(const struct pj_block *b)
{
	unsigned int taken;

	if (!pj_has_branch(b))
		return PJ_CERTAIN;
	taken = weight(&b->out[0]);
	return PJ_CERTAIN * taken / (taken + weight(&b->out[1]));
}

void pj_estimate(struct pj_compiler *c)
{
	struct pj_estimate *estimates;

	pj_for_blocks(b, c) {
		pj_for_out(e, b) {
			if (wants_block(e))
				pj_split_edge(c, e);
		}
	}
	pj_clean_up(c);
	estimates = pj_table(c, &c->graph.arena, c->graph.block_ids, sizeof(*estimates));
	c->graph.estimates = estimates;
	pj_for_blocks(b, c)
		estimates[b->id] = (struct pj_estimate){ frequency_of(c, b), probability_of(b) };
}
