// SPDX-License-Identifier: GPL-2.0
/*
 * Jump threading. Where an edge into a short block decides that block's
 * branch, the edge gets a copy of the block that goes straight on.
 */
#include "analysis/flow.h"
#include "passes.h"

#define MAX_NODES 6

struct thread {
	struct thread *next;
	struct pj_edge *edge;
	bool taken;
};

struct threader {
	struct pj_flow flow;
	struct thread *threads;
};

static bool is_candidate(const struct pj_block *b)
{
	unsigned int count = 0;

	if (b->in_count < 2 || b->body.last->op != PJ_BRANCH || pj_is_header(b))
		return false;
	for (const struct pj_node *n = b->body.first; n->next; n = n->next) {
		if (++count > MAX_NODES || n->op == PJ_CALL)
			return false;
	}
	return true;
}

static void look_ahead(struct pj_flow *flow, struct pj_edge *e)
{
	struct threader *threader = container_of(flow, struct threader, flow);
	struct pj_node *test = e->to->body.last->arg[0], *n;
	struct thread *thread;
	struct pj_fact f;

	if (!is_candidate(e->to))
		return;
	pj_for_phis(n, e->to)
		pj_override(flow, n, &pj_value(e, n)->fact);
	pj_for_body(n, e->to) {
		if (n->bits) {
			pj_flow_derive(flow, n, &f);
			pj_override(flow, n, &f);
		}
	}
	f = test->fact;
	if (test->block != e->to && test->op == PJ_CMP && !pj_fact_is_const(&f))
		pj_flow_derive(flow, test, &f);
	if (!pj_fact_is_const(&f))
		return;
	thread = pj_scratch(flow->c, struct thread);
	*thread = (struct thread){ .next = threader->threads, .edge = e, .taken = f.umin };
	threader->threads = thread;
}

void pj_thread_jumps(struct pj_compiler *c)
{
	struct threader threader = { .flow = { .c = c, .cross = look_ahead } };
	struct pj_cloner cloner = { .c = c };
	struct pj_block *(*copies)[2], *b;
	bool any = false;

	pj_for_blocks(b, c)
		any |= is_candidate(b);
	if (!any)
		return;
	pj_run_flow(&threader.flow);
	if (!threader.threads)
		return;
	pj_tidy(c);
	pj_find_escaping(c);
	/* Edges that decide a block's branch alike share one copy of it. */
	copies = pj_table(c, &c->scratch, c->block_count, sizeof(*copies));
	for (struct thread *t = threader.threads; t && pj_work(c, 1); t = t->next) {
		struct pj_block **copy = &copies[t->edge->to->index][t->taken];

		if (!*copy && pj_prepare_clone(&cloner, t->edge->to)) {
			*copy = pj_clone_block(c, t->edge->to);
			pj_end_with_jump(c, *copy, pj_edge_if(*copy, t->taken));
		}
		if (*copy)
			pj_connect(c, t->edge, *copy);
	}
	pj_repair_ssa(&cloner);
}
