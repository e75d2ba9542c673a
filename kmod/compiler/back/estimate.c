// SPDX-License-Identifier: GPL-2.0
/*
 * Readies the graph for code generation: each edge that may need moves gets a
 * block for them, and each block a guess at how often it runs.
 */
#include "backend.h"
#include "passes.h"

#define ENTRY_FREQUENCY	(1 << 20)
#define MAX_FREQUENCY	(1 << 30)
#define TURNS		8		/* that any loop is taken to make */

/* Returns true if it left a branch on a constant. */
static bool drop_trivial_nodes(struct pj_compiler *c, struct pj_block *b)
{
	struct pj_node *n, *same;

	if (b->in_count == 1) {
		pj_for_phis(n, b)
			pj_replace(c, n, pj_value(b->in, n));
	}
	pj_for_body(n, b) {
		pj_resolve_args(n);
		same = pj_is_pure(n) ? pj_identity(c, n) : NULL;
		if (same)
			pj_replace(c, n, same);
	}
	return b->out[1].to && pj_is_const(b->body.last->arg[0]);
}

/* Later passes cannot handle a phi with one value, nor idle work such as a shift by 0. */
static void drop_trivia(struct pj_compiler *c)
{
	struct pj_block *b;
	bool again;

	do {
		again = false;
		pj_for_blocks(b, c)
			again |= drop_trivial_nodes(c, b);
		c->reshaped |= again;
		pj_tidy(c);
	} while (again);
}

static void split_critical_edges(struct pj_compiler *c)
{
	struct pj_block *b;
	struct pj_edge *e;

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
	bool if_true = e == e->from->out, tests_equal = test->cond & PJ_EQ;

	if (test->op != PJ_CMP || !pj_is_equality(test->cond) || if_true != tests_equal)
		return false;
	return pj_is_const(test->arg[1]) && test->arg[1]->imm && !gives_up(pj_other_edge(e)->to);
}

/* A branch is taken in proportion to the weights of its two edges. */
static unsigned int weight(const struct pj_edge *e)
{
	if (e->to->cold)
		return 1;
	if (pj_leaves_loop(e))
		return PJ_CERTAIN / TURNS / 2;
	if (gives_up(e->to))
		return PJ_CERTAIN / 4;
	return hits_constant(e) ? PJ_CERTAIN * 2 / 3 : PJ_CERTAIN;
}

static u32 frequency_of(const struct pj_compiler *c, const struct pj_block *b)
{
	u64 frequency = b == c->entry ? ENTRY_FREQUENCY : 0;
	const struct pj_edge *e;

	pj_for_in(e, b) {
		if (!pj_is_back_edge(e))
			frequency += pj_edge_frequency(e);
	}
	if (pj_is_header(b))
		frequency *= TURNS;
	/* A long program must not fade to nothing. */
	frequency = max_t(u64, frequency, b->cold ? 1 : PJ_CERTAIN);
	return min_t(u64, frequency, MAX_FREQUENCY);
}

void pj_estimate(struct pj_compiler *c)
{
	struct pj_block *b;

	drop_trivia(c);
	split_critical_edges(c);
	pj_for_blocks(b, c) {
		b->frequency = frequency_of(c, b);
		if (b->out[1].to) {
			unsigned int taken = weight(&b->out[0]), not_taken = weight(&b->out[1]);

			b->chance = PJ_CERTAIN * taken / (taken + not_taken);
		}
	}
}
