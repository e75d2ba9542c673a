// SPDX-License-Identifier: GPL-2.0
/*
 * Tells at the top of a loop whether a check within it will pass for several
 * turns. A value that steps towards a limit without wrapping is short of it on
 * every turn, if it is on the last.
 *
 * Nothing is folded here, as that could bring in values that the loop did not
 * use, and which the caller is not ready to copy.
 */
#include "analysis/flow.h"
#include "foresee.h"

#define MAX_LINKS 6

/* How a value follows from a phi: by casts, and by adding what does not change. */
struct chain {
	struct pj_node *phi, *links[MAX_LINKS];
	unsigned int count;
};

/* The operand of @n that changes from turn to turn, if @n can be a link; else NULL. */
static struct pj_node *stepping_operand(const struct pj_loop *loop, const struct pj_node *n)
{
	if (pj_is_cast(n) || (n->op == PJ_ADD && pj_is_invariant(n->arg[1], loop)))
		return n->arg[0];
	return n->op == PJ_ADD && pj_is_invariant(n->arg[0], loop) ? n->arg[1] : NULL;
}

static bool trace(const struct pj_loop *loop, struct pj_node *n, struct chain *chain)
{
	for (chain->count = 0; n && chain->count < MAX_LINKS; n = stepping_operand(loop, n)) {
		if (n->op == PJ_PHI) {
			chain->phi = n;
			return n->block == loop->header;
		}
		chain->links[chain->count++] = n;
	}
	return false;
}

/* Folding a compare can leave a cast within the loop that does not belong there. */
static bool is_fixed(const struct pj_node *n, const struct pj_loop *loop)
{
	return pj_is_invariant(pj_is_cast(n) ? n->arg[0] : n, loop);
}

/*
 * Builds the chain's value at the cursor, with only the facts that hold there.
 * Returns NULL unless it moves just as the phi does, over @distance.
 */
static struct pj_node *retrace(struct pj_compiler *c, const struct pj_loop *loop,
			       const struct chain *chain, s64 distance)
{
	struct pj_node *value = chain->phi;

	for (unsigned int i = chain->count; i--;) {
		const struct pj_node *link = chain->links[i];
		struct pj_node *addend = NULL;

		if (pj_is_extension(link) &&
		    !pj_can_move(&value->fact, distance, link->op == PJ_SEXT))
			return NULL;
		if (link->op == PJ_ADD)
			addend = link->arg[pj_is_invariant(link->arg[1], loop)];
		value = pj_unfolded(c, link->op, value, addend);
	}
	return value;
}

/* The test that "value cond limit" may not hold while the value moves @distance; or NULL. */
static struct pj_node *test_ahead(struct pj_compiler *c, unsigned int cond, struct pj_node *value,
				  struct pj_node *limit, s64 distance)
{
	unsigned int toward = distance > 0 ? PJ_LT : PJ_GT;

	/* What is short of the limit differs from it. */
	if ((cond & PJ_OUTCOMES) == PJ_NE)
		cond = toward;
	if ((cond & PJ_NE) != toward)
		return NULL;
	if (pj_can_move(&value->fact, distance, cond & PJ_SIGNED))
		value = pj_unfolded(c, PJ_ADD, value, pj_const(c, value->bits, distance));
	else if (pj_can_move(&limit->fact, -distance, cond & PJ_SIGNED))
		limit = pj_unfolded(c, PJ_ADD, limit, pj_const(c, limit->bits, -distance));
	else
		return NULL;
	return pj_plain_compare(c, pj_invert(cond), value, limit);
}

/* Fills in @check if @n is one whose next @turns can be foreseen. It builds at the cursor. */
bool pj_foresee(struct pj_compiler *c, const struct pj_loop *loop, struct pj_node *n,
		unsigned int turns, struct pj_check *check)
{
	struct pj_node *test = n->arg[0], *value, *limit;
	bool passes_if = false;
	struct chain chain;
	unsigned int cond, side;
	s64 distance;

	*check = (struct pj_check){ .node = n };
	if (n->op == PJ_BRANCH) {
		check->stay = pj_staying_edge(n->block, loop);
		if (!check->stay)
			return false;
		passes_if = pj_is_true_edge(check->stay);
	} else if (n->op != PJ_GUARD) {
		return false;
	}
	if (!pj_is_simple_compare(test))
		return false;
	/* That of the stepping operand */
	side = is_fixed(test->arg[0], loop) ? 1 : 0;
	limit = test->arg[!side];
	if (!is_fixed(limit, loop) || !trace(loop, test->arg[side], &chain))
		return false;

	distance = pj_step_of(loop, chain.phi) * (turns - 1);
	value = distance ? retrace(c, loop, &chain, distance) : NULL;
	if (!value)
		return false;
	if (!pj_is_invariant(limit, loop))
		limit = pj_unfolded(c, limit->op, limit->arg[0], NULL);
	cond = pj_cond_if(test->cond, passes_if);
	check->may_fail = test_ahead(c, side ? pj_mirror(cond) : cond, value, limit, distance);
	return check->may_fail;
}
