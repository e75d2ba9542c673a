// SPDX-License-Identifier: GPL-2.0
/*
 * Readies the graph for code generation: each edge that may need moves gets a
 * block for them, and each block a guess at how often it runs.
 */
#include "backend.h"
#include "passes.h"

#define ENTRY_FREQUENCY	(1 << 20)
#define MAX_FREQUENCY	(1 << 30)
#define TURNS		8

/* Returns true if it left a branch on a constant. */
static bool drop_trivial_nodes(struct pj_compiler *c, struct pj_block *b)
{
	struct pj_node *n, *same;

	for (n = b->in_count == 1 ? b->phis.first : NULL; n; n = b->phis.first)
		pj_replace(c, n, pj_value(b->in, n));
	pj_for_body(n, b) {
		pj_resolve_args(n);
		same = pj_is_pure(n) ? pj_identity(c, n) : NULL;
		if (same)
			pj_replace(c, n, same);
	}
	return b->out[1].to && pj_is_const(b->body.last->arg[0]);
}

/* What follows cannot handle a phi with one value, nor work like a shift by 0. */
static void split_edges(struct pj_compiler *c)
{
	struct pj_block *b;
	struct pj_edge *e;
	bool again;

	do {
		again = false;
		pj_for_blocks(b, c)
			again |= drop_trivial_nodes(c, b);
		c->reshaped |= again;
		pj_tidy(c);
	} while (again);

	pj_for_blocks(b, c) {
		pj_for_out(e, b) {
			if (b->out[1].to && e->to->in_count > 1)
				pj_split_edge(c, e);
		}
	}
	/* Selection relies on exact use counts. */
	c->changed = true;
	pj_tidy(c);
}

/* Programs return a constant at once for the packets that they do not care about. */
static bool gives_up(const struct pj_block *b)
{
	struct pj_node **arg;

	if (b->body.first->op == PJ_JUMP)
		b = b->out[0].to;
	if (b->body.first->op != PJ_RETURN)
		return false;
	pj_for_args(arg, b->body.first) {
		if (!pj_is_const(*arg))
			return false;
	}
	return true;
}

/* A value seldom equals any one constant, unless the program has no other interest. */
static bool hits_constant(const struct pj_edge *e)
{
	const struct pj_node *test = e->from->body.last->arg[0];

	return test->op == PJ_CMP && pj_is_equality(test->cond) && pj_is_const(test->arg[1]) &&
	       test->arg[1]->imm && !!(test->cond & PJ_EQ) == (e == e->from->out) &&
	       !gives_up(pj_other_edge(e)->to);
}

static unsigned int weight(const struct pj_edge *e)
{
	if (e->to->cold)
		return 1;
	if (e->from->loop && !pj_in_loop(e->to, e->from->loop))
		return PJ_CERTAIN / TURNS / 2;
	if (gives_up(e->to))
		return PJ_CERTAIN / 4;
	return hits_constant(e) ? PJ_CERTAIN * 2 / 3 : PJ_CERTAIN;
}

void pj_estimate(struct pj_compiler *c)
{
	struct pj_block *b;
	struct pj_edge *e;

	split_edges(c);
	pj_for_blocks(b, c) {
		u64 frequency = b == c->entry ? ENTRY_FREQUENCY : 0;

		pj_for_in(e, b)
			frequency += pj_is_back_edge(e) ? 0 : pj_edge_frequency(e);
		if (pj_is_header(b))
			frequency *= TURNS;
		/* A long program must not fade to nothing. */
		frequency = max_t(u64, frequency, b->cold ? 1 : PJ_CERTAIN);
		b->frequency = min_t(u64, frequency, MAX_FREQUENCY);
		if (b->out[1].to)
			b->chance = PJ_CERTAIN * weight(b->out) /
				    (weight(b->out) + weight(b->out + 1));
	}
}
