// SPDX-License-Identifier: GPL-2.0
/*
 * Merges the branches of an && or || chain. Tests of one value against
 * constants are left to merge_sets.c, and bounds checks to merge_bounds.c.
 */
#include "merge.h"
#include "passes.h"

/* The condition under which @exit is taken, if its block ends in a simple compare; else 0. */
unsigned int pj_exit_cond(const struct pj_edge *exit)
{
	const struct pj_node *end = exit->from->body.last;

	if (end->op != PJ_BRANCH || !pj_is_simple_compare(end->arg[0]))
		return 0;
	return pj_cond_if(end->arg[0]->cond, pj_is_true_edge(exit));
}

/* The block that follows when @exit is not taken, if it can be skipped unseen. */
struct pj_block *pj_quiet_successor(const struct pj_edge *exit)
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
	struct pj_block *b = pj_quiet_successor(exit);
	struct pj_edge *e;

	if (!b)
		return NULL;
	pj_for_out(e, b) {
		if (pj_same_destination(e, exit))
			return e;
	}
	return NULL;
}

/* Makes the branch take @exit just when "a cond b". */
void pj_leave_on(struct pj_compiler *c, struct pj_edge *exit, unsigned int cond,
		 struct pj_node *a, struct pj_node *b)
{
	struct pj_node *test = pj_compare(c, pj_cond_if(cond, pj_is_true_edge(exit)), a, b);

	pj_end_with(exit->from, PJ_BRANCH, test);
	c->reshaped = true;
}

/* One condition for "either holds" of the same operands, or 0 if there is none. */
static unsigned int either(unsigned int cond, unsigned int other)
{
	unsigned int both = cond | other;

	if (!pj_is_equality(cond) && !pj_is_equality(other) && (cond ^ other) & PJ_SIGNED)
		return 0;
	return (both & PJ_OUTCOMES) == PJ_OUTCOMES ? 0 : pj_canonical_cond(both);
}

/* Is the test for @exit one instruction that gives 0 or 1, and can run a block earlier? */
static bool sets_register(const struct pj_compiler *c, const struct pj_edge *exit)
{
	return !c->cpu.flag_fields && (pj_exit_cond(exit) & PJ_OUTCOMES) == PJ_LT &&
	       pj_exit_operand(exit, 0)->block != exit->from &&
	       pj_exit_operand(exit, 1)->block != exit->from;
}

/* The exits are taken on "a cond b" and "x other y". */
static void merge_pair(struct pj_compiler *c, struct pj_edge *first)
{
	struct pj_edge *second = pj_next_exit(first);
	unsigned int cond = pj_exit_cond(first), other = second ? pj_exit_cond(second) : 0;
	struct pj_node *a, *b, *x, *y;

	if (!cond || !other)
		return;
	a = pj_exit_operand(first, 0);
	b = pj_exit_operand(first, 1);
	x = pj_exit_operand(second, 0);
	y = pj_exit_operand(second, 1);
	pj_seek_end(c, first->from);
	if ((a == x && b == y) || (a == y && b == x)) {
		/* Such as "a < b || a == b". */
		cond = either(cond, a == y ? pj_mirror(other) : other);
		if (!cond)
			return;
		pj_leave_on(c, first, cond, a, b);
	} else if (cond == PJ_NE && other == PJ_NE && pj_is(b, 0) && b == y &&
		   x->block != second->from) {
		/* "a != 0 || x != 0", where x is at hand by the first test. */
		pj_leave_on(c, first, PJ_NE, pj_build(c, PJ_OR, a, x), b);
	} else if (cond == PJ_NE && pj_is(b, 0) && !(a->fact.may & 1) && sets_register(c, second)) {
		/* "a != 0 || x < y". As a cannot be 1, it equals the compare only if both are 0. */
		pj_leave_on(c, first, PJ_NE, a, pj_resize(c, pj_compare(c, other, x, y), a->bits));
	} else {
		return;
	}
	pj_never_leave(c, second);
}

void pj_merge_branches(struct pj_compiler *c)
{
	struct pj_chain *chain = pj_new_chain(c);
	struct pj_block *b;

	pj_for_blocks(b, c) {
		for (unsigned int i = 0; i < 2 && pj_forks(b); i++) {
			if (!pj_merge_set(chain, &b->out[i]))
				merge_pair(c, &b->out[i]);
		}
	}
	pj_tidy(c);
	pj_for_blocks_reverse(b, c) {
		for (unsigned int i = 0; i < 2 && pj_forks(b); i++) {
			if (pj_merge_bounds(c, &b->out[i]))
				break;
		}
	}
}
