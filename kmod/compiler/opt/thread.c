// SPDX-License-Identifier: GPL-2.0
/*
 * Jump threading. If the phi operands on an edge into a short block, and the last few
 * tests before it, decide that block's branch, the edge gets a clone of the block without
 * the branch. It needs nothing, threads no loop header, and leaves SSA repaired.
 */
#include "analysis/flow.h"
#include "passes.h"

#define MAX_NODES	6
#define MAX_TESTS	4

struct thread {
	struct thread *next;
	struct pj_edge *edge;
	bool taken;
};

static bool is_candidate(const struct pj_block *b)
{
	unsigned int count = 0;

	if (b->in_count < 2 || !pj_has_branch(b) || pj_is_header(b) || b->irreducible)
		return false;
	for (const struct pj_node *n = b->body.first; n->next; n = n->next) {
		if (++count > MAX_NODES || pj_is_call(n))
			return false;
	}
	return true;
}

/* The value that @n is computed from after @e, ignoring casts and constant operands. */
static const struct pj_node *source_of(const struct pj_node *n, const struct pj_edge *e)
{
	for (unsigned int i = 0; i < MAX_NODES; i++) {
		if (n->op == PJ_PHI && n->block == e->to)
			n = pj_incoming(e, n);
		else if (pj_is_cast(n) || (pj_is_pure(n) && n->argc == 2 && pj_is_const(n->arg[1])))
			n = n->arg[0];
		else
			break;
	}
	return n;
}

/* Could the test on the edge @path help to decide the one that follows @e? */
static bool may_help(const struct pj_edge *path, const struct pj_edge *e)
{
	const struct pj_node *earlier = path->from->body.last->arg[0];
	const struct pj_node *later = e->to->body.last->arg[0];

	if (!pj_has_branch(path->from))
		return false;
	if (earlier->op != PJ_CMP || later->op != PJ_CMP)
		return true;
	for (unsigned int i = 0; i < 2; i++) {
		const struct pj_node *source = source_of(later->arg[i], e);

		if (source->block && (source == source_of(earlier->arg[0], e) ||
				      source == source_of(earlier->arg[1], e)))
			return true;
	}
	return false;
}

/* Assumes the last tests on the path to @e. Returns false if none of them can help. */
static bool assume_path_to(struct pj_flow *flow, const struct pj_edge *e)
{
	const struct pj_edge *path[MAX_TESTS] = { e };
	const struct pj_block *b = e->from;
	unsigned int count = 1;
	bool helps = false;

	for (unsigned int i = 1; b && i < MAX_TESTS; i++, b = b->idom) {
		if (b->in_count == 1)
			path[count++] = b->in;
	}
	while (count--) {
		if (may_help(path[count], e)) {
			pj_assume_edge(flow, path[count]);
			helps = true;
		}
	}
	return helps;
}

/* Could the value that @e gives to a phi matter to the test that follows? */
static bool may_depend_on(const struct pj_node *n, const struct pj_edge *e)
{
	return n->block == e->to && n->op != PJ_LOAD;
}

/* The result of the test in @e's target when it is entered by @e, or -1 if that is unknown. */
static int evaluate_branch(struct pj_flow *flow, const struct pj_edge *e)
{
	struct pj_node *test = e->to->body.last->arg[0];
	struct pj_known k;

	if (!assume_path_to(flow, e) && test->op == PJ_CMP && !may_depend_on(test->arg[0], e) &&
	    !may_depend_on(test->arg[1], e))
		return -1;
	pj_for_phis(n, e->to) {
		pj_refresh(flow, pj_incoming(e, n));
		pj_override(flow, n, &pj_incoming(e, n)->known);
		flow->c->resources.work++;
	}
	pj_for_body(n, e->to) {
		if (n->bits) {
			pj_flow_infer(flow, n, &k);
			pj_override(flow, n, &k);
		}
	}
	k = test->known;
	if (test->block != e->to && test->op == PJ_CMP && !pj_known_is_const(&k))
		pj_flow_infer(flow, test, &k);
	pj_rewind(flow, NULL, NULL);
	return pj_known_is_const(&k) ? (int)k.umin : -1;
}

static struct thread *find_threads(struct pj_compiler *c)
{
	struct thread *threads = NULL, *thread;
	struct pj_flow flow = { .c = c };
	struct pj_edge *e;

	pj_for_blocks(b, c) {
		if (!is_candidate(b))
			continue;
		for (e = b->in; e && pj_work(c, 16); e = e->next) {
			int verdict = evaluate_branch(&flow, e);

			if (verdict < 0)
				continue;
			thread = pj_scratch(c, struct thread);
			*thread = (struct thread){ .next = threads, .edge = e, .taken = verdict };
			threads = thread;
		}
	}
	return threads;
}

void pj_thread_jumps(struct pj_compiler *c)
{
	struct thread *threads = find_threads(c);
	struct pj_cloner cloner = { .c = c };
	struct pj_block *(*copies)[2];

	if (!threads)
		return;
	/* Edges that decide a block's branch alike share one copy of it. */
	copies = pj_table(c, &c->resources.scratch, c->graph.block_count, sizeof(*copies));
	for (struct thread *t = threads; t && pj_work(c, 1); t = t->next) {
		struct pj_block **copy = &copies[t->edge->to->index][t->taken];

		if (!*copy) {
			*copy = pj_clone_block(&cloner, t->edge->to);
			pj_end_with_jump(c, *copy, pj_edge_if(*copy, t->taken));
		}
		pj_connect_to_copy(c, t->edge, *copy);
	}
	pj_repair_ssa(&cloner);
}
