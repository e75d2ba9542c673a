// SPDX-License-Identifier: GPL-2.0
/* Following and changing the links of a chain. */
#include "chain.h"

/* The condition under which @exit is taken, if its block ends in a simple compare; else 0. */
unsigned int pj_exit_cond(const struct pj_edge *exit)
{
	const struct pj_node *end = exit->from->body.last;

	if (end->op != PJ_BRANCH || end->arg[0]->op != PJ_CMP)
		return 0;
	return pj_cond_if(end->arg[0]->cond, pj_is_true_edge(exit));
}

/* The block that follows when @exit is not taken, if it is a short link; else NULL. */
struct pj_block *pj_next_link(const struct pj_edge *exit)
{
	struct pj_block *b = pj_other_edge(exit)->to;
	unsigned int count = 0;

	if (b->in_count != 1 || b->phis.first || b->body.last->op != PJ_BRANCH)
		return NULL;
	for (const struct pj_node *n = b->body.first; n->next; n = n->next) {
		if (pj_has_effect(n) || ++count > PJ_MAX_LINK_NODES)
			return NULL;
	}
	return b;
}

/* The next link's exit, if it leads where @exit does. */
struct pj_edge *pj_next_exit(const struct pj_edge *exit)
{
	struct pj_block *b = pj_next_link(exit);

	if (!b)
		return NULL;
	pj_for_out(e, b) {
		if (pj_same_destination(e, exit))
			return e;
	}
	return NULL;
}

/* Makes the branch take @exit exactly when "a cond b". */
void pj_set_exit_test(struct pj_compiler *c, struct pj_edge *exit, unsigned int cond,
		      struct pj_node *a, struct pj_node *b)
{
	struct pj_node *test = pj_compare(c, pj_cond_if(cond, pj_is_true_edge(exit)), a, b);

	pj_end_with(c, exit->from, PJ_BRANCH, test);
}
