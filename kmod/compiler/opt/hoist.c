// SPDX-License-Identifier: GPL-2.0
/*
 * Loop-invariant code motion. It needs preheaders, and changes no edge. Once values are
 * word-sized, it also reassociates sums and compares to make more of them invariant.
 */
#include "passes.h"

/* Each hoisted value holds a register for the whole loop. */
#define MAX_PER_LOOP	10
#define MAX_OFFSET	U16_MAX		/* that is moved across a compare */
#define MAX_EDGES	16		/* into a header, that are searched for each compare */

struct hoister {
	struct pj_compiler *c;
	u8 *hoisted;			/* by loop, how many values */
};

static bool can_hoist_from(const struct hoister *h, const struct pj_loop *loop)
{
	return pj_preheader(loop) && h->hoisted[loop->index] < MAX_PER_LOOP;
}

static bool can_hoist(const struct hoister *h, const struct pj_node *n, const struct pj_loop *loop)
{
	pj_for_args(arg, n) {
		if (!pj_is_invariant(arg, loop))
			return false;
	}
	return can_hoist_from(h, loop);
}

static void hoist(struct hoister *h, struct pj_node *n)
{
	struct pj_compiler *c = h->c;
	struct pj_block *outside = NULL;

	/* A compare stays, as it must be repeated wherever it is tested. */
	if (!n->block || !pj_is_cheap(n) || pj_is_compare(n))
		return;
	for (struct pj_loop *loop = n->block->loop; loop && can_hoist(h, n, loop);
	     loop = loop->parent) {
		outside = pj_preheader(loop);
		if (!pj_is_free_cast(n))
			h->hoisted[loop->index]++;
		c->resources.work++;
	}
	if (outside)
		pj_speculate(c, outside, n);
}

static struct pj_node *hoisted_sum(struct hoister *h, struct pj_node *invariant, s64 constant)
{
	struct pj_node *sum = pj_plain_imm(h->c, PJ_ADD, invariant, constant);

	hoist(h, sum);
	return sum;
}

/* Is the value so far from both ends of the signed range that no offset can make it wrap? */
static bool cannot_overflow(const struct pj_known *k)
{
	return k->smin > -(1 << 30) && k->smax < 1 << 30;
}

static bool only_increments(const struct pj_block *b)
{
	const struct pj_node *n = b->body.first;

	while (pj_with_const(n, PJ_ADD))
		n = n->next;
	return n->op == PJ_JUMP && b->in_count == 1;
}

/*
 * If the induction variable @x is about to be incremented, returns its next value and
 * subtracts the step from @offset. Testing that value lets the two share a register. The
 * increment may move up for this, above the compare's branch.
 */
static struct pj_node *use_next_value(struct pj_compiler *c, const struct pj_node *compare,
				      struct pj_node *x, s64 *offset)
{
	struct pj_block *b = compare->block;
	const struct pj_edge *back;
	struct pj_node *next;
	s64 step;

	if (x->op != PJ_PHI || b->body.last->arg[0] != compare || !pj_has_one_use(compare))
		return x;
	back = pj_continue_edge(b, b->loop);
	if (!back)
		return x;
	if (only_increments(back->to))
		back = back->to->out;
	if (back->to != x->block)
		return x;
	next = pj_incoming(back, x);
	if (pj_split_offset(next, &step) != x || !pj_is_within(step, MAX_OFFSET))
		return x;
	if (back->from != b && next->block == back->from)
		pj_speculate(c, b, next);
	*offset -= step;
	return next;
}

/* Is "x + offset cond limit" the same as "x cond limit - offset"? May change @cond to be. */
static bool can_transpose(u8 *cond, const struct pj_known *x, const struct pj_known *sum,
			  const struct pj_known *limit, s64 offset)
{
	u64 top = pj_ones(x->bits) - MAX_OFFSET;

	if (pj_is_equality(*cond))
		return true;
	if (!pj_is_within(offset, MAX_OFFSET))
		return false;
	if (cannot_overflow(x) && cannot_overflow(limit) &&
	    (*cond & PJ_SIGNED || (sum->smin >= 0 && limit->smin >= 0))) {
		*cond |= PJ_SIGNED;
		return true;
	}
	if (*cond & PJ_SIGNED)
		return false;
	if (offset < 0)
		return x->umin >= (u64)-offset && limit->umax <= top;
	return limit->umin >= (u64)offset && x->umax <= top;
}

/* Is it better to test @x than @sum, which is @x plus a constant? */
static bool is_worth_dropping(const struct pj_node *sum, const struct pj_node *x,
			      const struct pj_node *limit)
{
	if (x->op != PJ_PHI || !pj_is_header(x->block) || x->block->in_count > MAX_EDGES)
		return pj_has_one_use(sum) && !pj_is_const(limit);
	/* An increment that is made early for the test cannot be made in place. */
	pj_for_in(e, x->block) {
		if (pj_incoming(e, x) == sum)
			return true;
	}
	return pj_has_one_use(sum);
}

/* "x + 4 > limit" is "x > limit - 4", if neither side wraps. */
static void move_constant_to_limit(struct hoister *h, struct pj_node *n, unsigned int side)
{
	struct pj_compiler *c = h->c;
	struct pj_node *sum = n->arg[side], *limit = n->arg[!side], *x;
	const struct pj_loop *loop = n->block->loop;
	u8 cond = n->cond;
	s64 offset;

	x = pj_split_offset(sum, &offset);
	if (!pj_is_within(offset, MAX_OFFSET))
		return;
	if (pj_is_invariant(x, loop) || !pj_is_invariant(limit, loop))
		return;
	x = use_next_value(c, n, x, &offset);
	if (x == sum || (x->op != PJ_ADD && !is_worth_dropping(sum, x, limit)))
		return;
	if (!can_transpose(&cond, &x->known, &sum->known, &limit->known, offset))
		return;

	/* The next value may be defined after the compare. */
	if (x->block == n->block && n->block->body.last->arg[0] == n && pj_has_one_use(n))
		pj_move_node(c, n->block, n->block->body.last, n);
	n->cond = cond;
	pj_set_arg(c, n, side, x);
	pj_set_arg(c, n, !side, hoisted_sum(h, limit, -offset));
}

/* "(base + i) + 4" is "(base + 4) + i", which can be an indexed address. */
static void move_constant_to_base(struct hoister *h, struct pj_node *n)
{
	struct pj_compiler *c = h->c;
	struct pj_node *inner = n->arg[0], *base, *index;
	const struct pj_loop *loop = n->block->loop;

	if (!c->cpu.indexed_addresses || !pj_with_const(n, PJ_ADD))
		return;
	if (inner->op != PJ_ADD || !pj_has_one_use(inner) || pj_is_invariant(inner, loop))
		return;
	base = inner->arg[0];
	index = inner->arg[1];
	if (pj_is_invariant(index, loop))
		swap(base, index);
	if (!pj_is_invariant(base, loop) || pj_is_const(base))
		return;
	pj_morph(c, n, PJ_ADD, hoisted_sum(h, base, n->arg[1]->imm), index);
}

static void reassociate(struct hoister *h, struct pj_node *n)
{
	pj_seek(h->c, n);
	if (n->op == PJ_CMP) {
		move_constant_to_limit(h, n, 0);
		move_constant_to_limit(h, n, 1);
	} else {
		move_constant_to_base(h, n);
	}
}

void pj_hoist(struct pj_compiler *c)
{
	struct hoister h = { .c = c };

	if (!c->graph.loop_count)
		return;
	h.hoisted = pj_scratch_table(c, u8, c->graph.loop_count);
	pj_for_blocks(b, c) {
		if (!b->loop || b->cold || b->loop->header->seldom_repeats)
			continue;
		pj_for_body(n, b) {
			/* Folding would undo the reassociation, so only the late run does it. */
			if (pj_has_property(c, PJ_HAS_ONLY_WORDS) && can_hoist_from(&h, b->loop))
				reassociate(&h, n);
			hoist(&h, n);
		}
	}
}
