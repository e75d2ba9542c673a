// SPDX-License-Identifier: GPL-2.0
/*
 * Two bounds checks in a row become the stricter one. When it fails, a cold
 * block finds out which of the two would have.
 */
#include "chain.h"

/* A bounds check that fails if "start + offset > limit". @start may be NULL. */
struct bound {
	struct pj_node *start, *limit;
	s64 offset;
};

static bool match_bound(const struct pj_edge *fails, struct bound *bound)
{
	unsigned int cond = pj_exit_cond(fails), side = !!(cond & PJ_LT);
	struct pj_node *end;

	if (!cond || cond & PJ_SIGNED || pj_is_equality(cond))
		return false;
	end = pj_exit_operand(fails, side);
	bound->limit = pj_exit_operand(fails, !side);
	bound->start = pj_split_offset(end, &bound->offset);
	if (pj_is_const(end)) {
		bound->start = NULL;
		bound->offset = pj_signed_imm(end);
	}
	if (bound->offset < 0 || bound->offset > U16_MAX)
		return false;
	if (cond & PJ_EQ)
		bound->offset++;
	return !bound->start || pj_can_add(&bound->start->known, bound->offset, false);
}

static struct pj_node *end_of(struct pj_compiler *c, const struct bound *bound)
{
	struct pj_node *offset = pj_const(c, bound->limit->bits, bound->offset);

	return bound->start ? pj_build(c, PJ_ADD, bound->start, offset) : offset;
}

/* Is @exit short, and does it use no value that @b defines? */
static bool uses_nothing_from(const struct pj_block *exit, const struct pj_block *b)
{
	unsigned int count = 0;

	pj_for_body(n, exit) {
		pj_for_args(arg, n) {
			if (arg->block == b || ++count > PJ_MAX_LINK_NODES)
				return false;
		}
	}
	return true;
}

/* Is it sure that nothing reached through @e uses a value that @b defines? */
static bool is_independent(const struct pj_edge *e, const struct pj_block *b)
{
	pj_for_phis(phi, e->to) {
		if (pj_incoming(e, phi)->block == b)
			return false;
	}
	if (!e->to->out[0].to)
		return uses_nothing_from(e->to, b);
	return !e->to->cold && e->to->in_count > 1 && !pj_dominates(b, e->to);
}

/* The same for the source of @e, looking through the cold branches of earlier merges. */
static bool can_bypass_source(const struct pj_edge *e)
{
	const struct pj_block *b = e->from;

	for (unsigned int i = 0; e->to->cold && pj_has_branch(e->to); i++, e = &e->to->out[1]) {
		if (i == PJ_MAX_LINKS || e->to->phis.first || !uses_nothing_from(e->to, b) ||
		    !is_independent(e->to->out, b))
			return false;
	}
	return is_independent(e, b);
}

/* The edge on which @b fails a bounds check against @limit, or NULL. */
static struct pj_edge *failing_edge(struct pj_block *b, const struct pj_node *limit,
				    struct bound *bound)
{
	pj_for_out(e, b) {
		if (match_bound(e, bound) && bound->limit == limit)
			return e;
	}
	return NULL;
}

bool pj_merge_bounds(struct pj_compiler *c, struct pj_edge *first)
{
	struct pj_block *next = pj_next_link(first), *cold;
	struct pj_edge *second;
	struct bound near, far;

	if (!next || !match_bound(first, &near))
		return false;
	second = failing_edge(next, near.limit, &far);
	if (!second || far.start != near.start || far.offset <= near.offset ||
	    !can_bypass_source(second))
		return false;

	pj_seek_end(c, first->from);
	pj_set_exit_test(c, first, PJ_GT, end_of(c, &far), far.limit);
	cold = pj_split_edge(c, first);
	cold->cold = true;
	pj_seek_end(c, cold);
	pj_end_with(c, cold, PJ_BRANCH, pj_compare(c, PJ_GT, end_of(c, &near), near.limit));
	pj_connect_like(c, &cold->out[1], second);
	pj_remove_exit(c, second);
	return true;
}
