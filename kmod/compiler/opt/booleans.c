// SPDX-License-Identifier: GPL-2.0
/*
 * Turns a branch on 0-or-1 values that are combined by arithmetic into a chain of
 * branches. Where compares set flags, making such a value takes several instructions and
 * testing it takes one. It needs word-sized values, and leaves the new tests unfolded.
 */
#include "passes.h"

#define MAX_PENDING 8

static bool is_test(const struct pj_node *n)
{
	if (!pj_has_one_use(n) || n->known.may != 1)
		return false;
	return pj_is_compare(n) || n->op == PJ_SELECT || n->op == PJ_AND || n->op == PJ_OR;
}

/* A branch on a value, as "if (first == when) go to result; else branch on second". */
struct chain {
	struct pj_node *first, *second;
	bool when, result;
};

static bool joins_tests(const struct pj_node *n)
{
	const struct pj_node *a = n->arg[0], *b = n->arg[1];

	if (n->op != PJ_OR && n->op != PJ_AND)
		return false;
	/* Two values that are not zero may yet have no bit in common. */
	if (n->op == PJ_AND && (a->known.may | b->known.may) != 1)
		return false;
	return is_test(a) || is_test(b);
}

static bool match_chain(struct pj_node *n, struct chain *chain)
{
	if (!pj_has_one_use(n) || n->bits != 32)
		return false;
	chain->first = n->arg[0];
	if (n->op == PJ_SELECT && (pj_is_const(n->arg[1]) || pj_is_const(n->arg[2]))) {
		chain->when = pj_is_const(n->arg[1]);
		chain->result = pj_select_arm(n, chain->when)->imm;
		chain->second = pj_select_arm(n, !chain->when);
		return true;
	}
	chain->when = n->op == PJ_OR;
	chain->result = chain->when;
	chain->second = n->arg[1];
	return joins_tests(n);
}

/* Ends @b with a branch that takes out[0] exactly when "(@value != 0) == @sense". */
static void branch_on(struct pj_compiler *c, struct pj_block *b, struct pj_node *value, bool sense)
{
	struct pj_node *test;

	pj_seek_end(c, b);
	/* Left unfolded, so that it can be taken apart further. */
	test = pj_plain_compare(c, sense ? PJ_NE : PJ_EQ, value, pj_const(c, value->bits, 0));
	pj_end_with(c, b, PJ_BRANCH, test);
}

/*
 * Returns the new block that tests the chain's second part, or NULL. For example, "branch
 * (a | b) == 0" has sense false, and a chain whose when and result are true: if a is not
 * zero then neither is the value, and the branch takes out[1].
 */
static struct pj_block *split_branch(struct pj_compiler *c, struct pj_block *b)
{
	struct pj_node *test = b->body.last->arg[0], *value = test;
	struct pj_block *second;
	struct chain chain;
	bool sense = true;
	unsigned int decided;		/* the edge that the first part alone can choose */

	if (value->op == PJ_CMP && pj_has_one_use(value) && pj_is_equality(value->cond) &&
	    pj_is(value->arg[1], 0)) {
		sense = !(value->cond & PJ_EQ);
		value = value->arg[0];
	}
	if (!value->block || !match_chain(value, &chain))
		return NULL;

	decided = chain.result != sense;
	second = pj_split_edge(c, &b->out[!decided]);
	pj_connect_like(c, &second->out[1], &b->out[decided]);
	branch_on(c, second, chain.second, !chain.result);
	branch_on(c, b, chain.first, chain.when != decided);
	/* Remove them now, so that their operands have one use and can be split next. */
	if (test != value)
		pj_remove(c, test);
	pj_remove(c, value);
	return second;
}

void pj_branch_on_booleans(struct pj_compiler *c)
{
	struct pj_block *pending[MAX_PENDING];

	if (!c->cpu.flag_registers)
		return;
	pj_for_blocks(b, c) {
		unsigned int count = pj_has_branch(b) ? 1 : 0;

		pending[0] = b;
		while (count && count < MAX_PENDING && pj_work(c, 1)) {
			struct pj_block *second = split_branch(c, pending[count - 1]);

			if (second)
				pending[count++] = second;
			else
				count--;
		}
	}
}
