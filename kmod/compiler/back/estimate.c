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

static void split_edges(struct pj_compiler *c)
{
	struct pj_block *b;
	struct pj_node *phi;
	struct pj_edge *e;

	pj_for_blocks(b, c) {
		if (b->in_count == 1) {
			pj_for_phis(phi, b)
				pj_replace(c, phi, pj_value(b->in, phi));
		}
		pj_for_out(e, b) {
			if (b->out[1].to && e->to->in_count > 1)
				pj_split_edge(c, e);
		}
	}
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

static unsigned int weight(const struct pj_edge *e)
{
	if (e->to->cold)
		return 1;
	if (e->from->loop && !pj_in_loop(e->to, e->from->loop))
		return PJ_CERTAIN / TURNS / 2;
	return gives_up(e->to) ? PJ_CERTAIN / 4 : PJ_CERTAIN;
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
			b->chance = PJ_CERTAIN * weight(b->out) / (weight(b->out) + weight(b->out + 1));
	}
}
