// SPDX-License-Identifier: GPL-2.0
/*
 * A branch on 0-or-1 values that are combined by arithmetic becomes a chain of
 * branches. Where compares set flags, making such a value takes several
 * instructions and testing it takes one.
 */
#include "passes.h"

#define MAX_PENDING 8

static bool is_test(const struct pj_node *n)
{
	if (n->uses != 1 || n->fact.may != 1)
		return false;
	return n->op == PJ_CMP || n->op == PJ_SELECT || n->op == PJ_AND || n->op == PJ_OR;
}

/* A branch on a value, as "if (first == when) go to result; else branch on second". */
struct chain {
	struct pj_node *first, *second;
	bool when, result;
};

static bool take_apart(struct pj_node *n, struct chain *chain)
{
	struct pj_node *a = n->arg[0], *b = n->arg[1];

	if (n->uses != 1 || n->bits != 32)
		return false;
	if (n->op == PJ_SELECT && (pj_is_const(b) || pj_is_const(n->arg[2]))) {
		bool when = pj_is_const(b);

		*chain = (struct chain){ a, n->arg[when ? 2 : 1], when, n->arg[when ? 1 : 2]->imm };
		return true;
	}
	if ((n->op != PJ_OR && (n->op != PJ_AND || (a->fact.may | b->fact.may) != 1)) ||
	    (!is_test(a) && !is_test(b)))
		return false;
	*chain = (struct chain){ a, b, n->op == PJ_OR, n->op == PJ_OR };
	return true;
}

/* Ends @b with a branch that takes out[0] just when @value's being non-zero is @sense. */
static void branch_on(struct pj_compiler *c, struct pj_block *b, struct pj_node *value, bool sense)
{
	struct pj_node *test;

	pj_seek_end(c, b);
	/* Left unfolded, so that it can be taken apart further. */
	test = pj_plain_compare(c, sense ? PJ_NE : PJ_EQ, value, pj_const(c, value->bits, 0));
	b->body.last->op = PJ_BRANCH;
	pj_set_args(b->body.last, test, NULL, NULL);
	test->uses = 1;
	value->uses -= test->arg[0] == value;
}

/* Returns the new block that tests the second part, or NULL. */
static struct pj_block *split_branch(struct pj_compiler *c, struct pj_block *b)
{
	struct pj_node *value = b->body.last->arg[0];
	struct pj_block *second;
	struct chain chain;
	bool sense = true;
	unsigned int decided;

	if (value->op == PJ_CMP && value->argc == 2 && value->uses == 1 &&
	    pj_is_equality(value->cond) && pj_is(value->arg[1], 0)) {
		sense = !(value->cond & PJ_EQ);
		value = value->arg[0];
	}
	if (!value->block || !take_apart(value, &chain))
		return NULL;

	decided = chain.result != sense;
	second = pj_split_edge(c, &b->out[!decided]);
	pj_connect_like(c, &second->out[1], &b->out[decided]);
	branch_on(c, second, chain.second, !chain.result);
	branch_on(c, b, chain.first, chain.when != decided);
	return second;
}

void pj_branch_on_booleans(struct pj_compiler *c)
{
	struct pj_block *pending[MAX_PENDING], *b;

	if (!c->cpu.flag_fields)
		return;
	pj_for_blocks(b, c) {
		unsigned int count = !!b->out[1].to;

		pending[0] = b;
		while (count && count < MAX_PENDING && pj_work(c, 1)) {
			pending[count] = split_branch(c, pending[count - 1]);
			count += pending[count] ? 1 : -1;
		}
	}
}
