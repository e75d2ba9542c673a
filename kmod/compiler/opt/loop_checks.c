// SPDX-License-Identifier: GPL-2.0
/*
 * Loop predication, for "unroll": decides at the top of a loop whether a check within it
 * will pass for the next few iterations. Two values that step without wrapping keep their
 * order throughout if they have it in the iteration where they are closest.
 *
 * Nothing is folded here. That could bring in values that the loop did not use, and which
 * the caller is not ready to clone.
 */
#include "analysis/flow.h"
#include "loop_checks.h"

#define MAX_LINKS 6

/* An operand of a check. */
struct operand {
	struct pj_node *value;		/* in this iteration, as known at the loop's top */
	s32 distance;			/* how far it moves in the coming iterations */
};

/* Guards and folded compares leave casts of invariants within the loop. */
static bool is_invariant_or_cast(const struct pj_node *n, const struct pj_loop *loop)
{
	return pj_is_invariant(pj_is_cast(n) ? n->arg[0] : n, loop);
}

/* If @n is a cast or adds an invariant, returns the operand that it varies with; else NULL. */
static struct pj_node *varying_operand(const struct pj_loop *loop, const struct pj_node *n)
{
	if (pj_is_cast(n) ||
	    ((n->op == PJ_ADD || n->op == PJ_SUB) && is_invariant_or_cast(n->arg[1], loop)))
		return n->arg[0];
	return n->op == PJ_ADD && is_invariant_or_cast(n->arg[0], loop) ? n->arg[1] : NULL;
}

/* Builds @link at the cursor, with @value in place of its varying operand. */
static struct pj_node *rebuild(struct pj_compiler *c, const struct pj_loop *loop,
			       const struct pj_node *link, struct pj_node *value)
{
	struct pj_node *other = link->arg[varying_operand(loop, link) == link->arg[0]];

	if (other && !pj_is_invariant(other, loop))
		other = pj_unfolded(c, other->op, other->arg[0], NULL);
	return pj_unfolded(c, link->op, value, other);
}

/* Returns false unless @n is invariant, or has the same step as one of the loop's phis. */
static bool trace_operand(struct pj_compiler *c, const struct pj_loop *loop, struct pj_node *n,
			  unsigned int trips, struct operand *operand)
{
	const struct pj_node *links[MAX_LINKS];
	unsigned int count = 0;

	while (!pj_is_invariant(n, loop) && (n->op != PJ_PHI || n->block != loop->header)) {
		if (count == MAX_LINKS || !varying_operand(loop, n))
			return false;
		links[count++] = n;
		n = varying_operand(loop, n);
	}
	*operand = (struct operand){ n };
	if (!pj_is_invariant(n, loop)) {
		operand->distance = pj_step_of(loop, n) * (trips - 1);
		if (!operand->distance)
			return false;
	}
	while (count--) {
		const struct pj_node *link = links[count];

		if (pj_is_extension(link) &&
		    !pj_can_add(&operand->value->known, operand->distance, link->op == PJ_SEXT))
			return false;
		operand->value = rebuild(c, loop, link, operand->value);
	}
	return true;
}

static bool may_wrap(const struct operand *operand, unsigned int cond)
{
	return !pj_can_add(&operand->value->known, operand->distance, cond & PJ_SIGNED);
}

/* Adds @distance to the value, unless the sum could wrap. */
static bool advance(struct pj_compiler *c, struct pj_node **value, s32 distance, unsigned int cond)
{
	if (!pj_can_add(&(*value)->known, distance, cond & PJ_SIGNED))
		return false;
	*value = pj_unfolded(c, PJ_ADD, *value, pj_const(c, (*value)->bits, distance));
	return true;
}

/* Builds a test that is 1 if "a cond b" may fail in a coming iteration, or returns NULL. */
static struct pj_node *widened_test(struct pj_compiler *c, unsigned int cond, struct operand a,
				    struct operand b)
{
	s32 gain = a.distance - b.distance;
	unsigned int behind = gain > 0 ? PJ_LT : PJ_GT;
	bool closing;

	/* For "!=", it is enough that the value has not yet reached its limit. */
	if ((cond & PJ_OUTCOMES) == PJ_NE && gain)
		cond = behind;
	closing = gain && (cond & PJ_NE) == behind;
	if (gain && pj_is_equality(cond))
		return NULL;
	/* A value that stays short of a fixed limit cannot have wrapped. */
	if ((!closing || b.distance) && (may_wrap(&a, cond) || may_wrap(&b, cond)))
		return NULL;
	if (closing && !advance(c, &a.value, gain, cond) && !advance(c, &b.value, -gain, cond))
		return NULL;
	return pj_plain_compare(c, pj_invert(cond), a.value, b.value);
}

/* Fills in @check if @n can be decided for the next @trips iterations. Builds at the cursor. */
bool pj_hoist_check(struct pj_compiler *c, const struct pj_loop *loop, struct pj_node *n,
		    unsigned int trips, struct pj_loop_check *check)
{
	struct pj_edge *stay = n->op == PJ_BRANCH ? pj_continue_edge(n->block, loop) : NULL;
	struct pj_node *test = n->arg[0];
	struct operand a, b;
	unsigned int cond;

	if ((!stay && n->op != PJ_GUARD) || test->op != PJ_CMP)
		return false;
	if (!trace_operand(c, loop, test->arg[0], trips, &a) ||
	    !trace_operand(c, loop, test->arg[1], trips, &b))
		return false;
	cond = pj_cond_if(test->cond, stay && pj_is_true_edge(stay));
	if (!a.distance) {
		swap(a, b);
		cond = pj_swap_cond(cond);
	}
	*check = (struct pj_loop_check){ n, stay, widened_test(c, cond, a, b) };
	return check->may_fail;
}
