// SPDX-License-Identifier: GPL-2.0
/*
 * Merges the branches of an && or || chain. It needs word-sized values and a clean graph,
 * and leaves fewer branches. merge_sets.c handles tests of one value against constants,
 * and merge_bounds.c bounds checks.
 */
#include "chain.h"
#include "passes.h"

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
	return !c->cpu.flag_registers && (pj_exit_cond(exit) & PJ_OUTCOMES) == PJ_LT &&
	       pj_exit_operand(exit, 0)->block != exit->from &&
	       pj_exit_operand(exit, 1)->block != exit->from;
}

/* The exits are taken on "a cond b" and "x other y". */
static void merge_pair(struct pj_compiler *c, struct pj_edge *first)
{
	struct pj_edge *second = pj_next_exit(first);
	unsigned int cond = pj_exit_cond(first), other = pj_exit_cond(second);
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
		cond = either(cond, a == y ? pj_swap_cond(other) : other);
		if (!cond)
			return;
		pj_set_exit_test(c, first, cond, a, b);
	} else if (cond == PJ_NE && other == PJ_NE && pj_is(b, 0) && b == y &&
		   x->block != second->from) {
		/* "a != 0 || x != 0", where x is available at the first test. */
		pj_set_exit_test(c, first, PJ_NE, pj_build(c, PJ_OR, a, x), b);
	} else if (cond == PJ_NE && pj_is(b, 0) && !(a->known.may & 1) &&
		   sets_register(c, second)) {
		/* "a != 0 || x < y". As a cannot be 1, it equals the compare only if both are 0. */
		pj_set_exit_test(c, first, PJ_NE, a,
				 pj_resize(c, pj_compare(c, other, x, y), a->bits));
	} else {
		return;
	}
	pj_remove_exit(c, second);
}

void pj_merge_branches(struct pj_compiler *c)
{
	struct pj_chain *chain = pj_new_chain(c);

	pj_for_blocks(b, c) {
		for (unsigned int i = 0; i < 2 && pj_has_branch(b); i++) {
			if (pj_next_exit(&b->out[i]) && !pj_merge_set(chain, &b->out[i]))
				merge_pair(c, &b->out[i]);
		}
	}
	pj_clean_up(c);
	pj_for_blocks_reverse(b, c) {
		for (unsigned int i = 0; i < 2 && pj_has_branch(b); i++) {
			if (pj_merge_bounds(c, &b->out[i]))
				break;
		}
	}
}
