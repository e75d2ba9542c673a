// SPDX-License-Identifier: GPL-2.0
/*
 * Folds the program again with all that the flow analysis knows, which removes
 * the compares that earlier ones imply.
 */
#include "analysis/flow.h"
#include "passes.h"

struct ranges {
	struct pj_flow flow;
	const struct pj_node *length;
};

/* For "slots": a load that a branch does not protect may run before it. */
static void note_length(struct ranges *r, struct pj_node *n)
{
	if (pj_promises_length(n))
		r->length = n;
	else if (n->op == PJ_BRANCH && r->length)
		n->readable = min_t(u64, r->length->fact.umin, U16_MAX);
}

static void visit(struct pj_flow *flow, struct pj_node *n)
{
	note_length(container_of(flow, struct ranges, flow), n);
	pj_compare_offsets(flow, n);
}

void pj_use_ranges(struct pj_compiler *c)
{
	struct ranges r = { .flow = { .c = c, .folds = true, .visit = visit } };

	pj_run_flow(&r.flow);
}
