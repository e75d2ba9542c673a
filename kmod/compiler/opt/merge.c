// SPDX-License-Identifier: GPL-2.0
/*
 * Merges the branches of an && or || chain: blocks without effects that follow
 * one another and each leave for the same place. Their order does not matter,
 * so all tests of one value against constants form a set, which is tested
 * anew as ranges, a bit mask or a search tree, whichever is cheapest.
 */
#include "passes.h"

#define MAX_LINKS	32
#define MAX_SCAN	16		/* nodes in a link */

struct chain {
	struct pj_compiler *c;
	struct pj_node *value;
	struct pj_edge *exits[MAX_LINKS];	/* of the links that test the value */
	struct pj_interval set[MAX_LINKS];
	unsigned int links, intervals;
};

/* The condition under which @e is taken, if its block ends in a plain compare; else 0. */
static unsigned int cond_of(const struct pj_edge *e)
{
	const struct pj_node *end = e->from->body.last;

	if (end->op != PJ_BRANCH || end->arg[0]->op != PJ_CMP || end->arg[0]->argc != 2)
		return 0;
	return e == e->from->out ? end->arg[0]->cond : pj_invert(end->arg[0]->cond);
}

static struct pj_node *operand(const struct pj_edge *e, unsigned int i)
{
	return e->from->body.last->arg[0]->arg[i];
}

/* The block that follows when @exit is not taken, if it can be skipped unseen. */
static struct pj_block *quiet_successor(const struct pj_edge *exit)
{
	struct pj_block *b = pj_other_edge(exit)->to;
	unsigned int count = 0;

	if (b->in_count != 1 || b->phis.first || b->body.last->op != PJ_BRANCH)
		return NULL;
	for (const struct pj_node *n = b->body.first; n->next; n = n->next) {
		if (pj_has_effect(n) || ++count > MAX_SCAN)
			return NULL;
	}
	return b;
}

static struct pj_edge *next_exit(const struct pj_edge *exit)
{
	struct pj_block *b = quiet_successor(exit);

	if (b && pj_same_destination(&b->out[0], exit))
		return &b->out[0];
	return b && pj_same_destination(&b->out[1], exit) ? &b->out[1] : NULL;
}

/* Returns the value that takes @e when it lies in @set, or NULL. */
static struct pj_node *tested_value(const struct pj_edge *e, struct pj_interval *set)
{
	struct pj_node *value;
	s64 offset;

	if (!cond_of(e) || !pj_is_const(operand(e, 1)) ||
	    !pj_interval_of(cond_of(e), operand(e, 0)->bits, operand(e, 1)->imm, set))
		return NULL;
	value = pj_peel(operand(e, 0), &offset);
	set->first = (set->first - offset) & pj_mask(value->bits);
	return value;
}

static void add_interval(struct chain *chain, struct pj_interval added)
{
	unsigned int i = 0;

	while (i < chain->intervals) {
		if (pj_interval_union(&added, &chain->set[i], chain->value->bits)) {
			chain->set[i] = chain->set[--chain->intervals];
			i = 0;
		} else {
			i++;
		}
	}
	chain->set[chain->intervals++] = added;
}

static void collect(struct chain *chain, struct pj_edge *exit)
{
	struct pj_interval set;

	chain->links = 0;
	chain->intervals = 0;
	chain->value = tested_value(exit, &set);
	for (unsigned int i = 0; chain->value && exit && i < MAX_LINKS;
	     i++, exit = next_exit(exit)) {
		if (tested_value(exit, &set) == chain->value) {
			chain->exits[chain->links++] = exit;
			add_interval(chain, set);
		}
	}
}

static struct pj_node *test_interval(struct pj_compiler *c, struct pj_node *value,
				     const struct pj_interval *set)
{
	u64 mask = pj_mask(value->bits), last = (set->first + set->span) & mask;

	if (!set->span)
		return pj_compare_imm(c, PJ_EQ, value, set->first);
	if (set->span == mask - 1)
		return pj_compare_imm(c, PJ_NE, value, set->first - 1);
	if (last == mask || last == mask >> 1)
		return pj_compare_imm(c, last == mask ? PJ_GE : PJ_GE | PJ_SIGNED, value,
				      set->first);
	if (set->first == (mask >> 1) + 1)
		return pj_compare_imm(c, PJ_LE | PJ_SIGNED, value, last);
	/* Testing the smaller of the set and the rest keeps the constants short. */
	if (set->first && set->span > mask >> 1 && set->span != mask)
		return pj_compare_imm(c, PJ_GE, pj_build_imm(c, PJ_SUB, value, last + 1),
				      mask - set->span);
	return pj_compare_imm(c, PJ_LE, pj_build_imm(c, PJ_SUB, value, set->first), set->span);
}

static int by_first(const void *a, const void *b)
{
	const struct pj_interval *left = a, *right = b;

	return (left->first > right->first) - (left->first < right->first);
}

/* The value that the sorted set ends with. It is below the first if the set wraps. */
static u64 last_of(const struct chain *chain)
{
	const struct pj_interval *top = &chain->set[chain->intervals - 1];

	return (top->first + top->span) & pj_mask(chain->value->bits);
}

static bool wraps(const struct chain *chain)
{
	return last_of(chain) < chain->set[chain->intervals - 1].first;
}

/* One test for the whole set, or NULL if none pays. */
static struct pj_node *test_at_once(struct chain *chain)
{
	const struct pj_interval *set = chain->set;
	struct pj_node *value = chain->value, *index, *bits;
	struct pj_compiler *c = chain->c;
	u32 mask = 0;

	if (chain->intervals == 1)
		return test_interval(c, value, set);
	if (chain->intervals == 2 && !set[0].span && !set[1].span &&
	    hweight64(set[0].first ^ set[1].first) == 1 && set[1].first <= 0xff)
		return pj_compare_imm(c, PJ_EQ,
				      pj_build_imm(c, PJ_OR, value, set[0].first ^ set[1].first),
				      set[1].first);
	if (chain->intervals < (c->cpu.predicates ? 6 : 4) || wraps(chain) ||
	    last_of(chain) - set->first >= 32)
		return NULL;

	for (unsigned int i = 0; i < chain->intervals; i++)
		mask |= pj_mask(set[i].span + 1) << (set[i].first - set->first);
	index = pj_build_imm(c, PJ_SUB, value, set->first);
	bits = pj_build(c, PJ_SHR, pj_const(c, 32, mask),
			pj_build_imm(c, PJ_AND, pj_resize(c, index, 32), 31));
	return pj_compare_imm(c, PJ_NE,
			      pj_build(c, PJ_AND, bits, pj_compare_imm(c, PJ_LT, index, 32)), 0);
}

static struct pj_block *new_test_block(struct pj_compiler *c, struct pj_block *next)
{
	struct pj_block *b = pj_new_block(c);

	pj_link_node(b, NULL, pj_new_node(c, PJ_JUMP, 0));
	pj_connect(c, b->out, next);
	return b;
}

/* Makes @b, which jumps somewhere without values, first branch like @exit. */
static void branch_like(struct pj_compiler *c, struct pj_block *b, struct pj_node *test,
			const struct pj_edge *exit)
{
	pj_connect(c, &b->out[1], b->out[0].to);
	pj_connect_like(c, &b->out[0], exit);
	b->body.last->op = PJ_BRANCH;
	pj_set_args(b->body.last, test, NULL, NULL);
}

/* From this many intervals on, halving them is cheaper than trying each. */
static unsigned int tree_threshold(const struct pj_compiler *c)
{
	return c->cpu.predicates ? 7 : 6;
}

/* Tests the set from @root on. A hit leaves like @exit, a miss goes where @root jumps. */
static void build_tree(struct chain *chain, struct pj_block *root, const struct pj_edge *exit)
{
	struct part {
		struct pj_block *block;
		u8 first, count;
	} parts[8] = { { root, 0, chain->intervals } };
	struct pj_block *miss = root->out[0].to;
	struct pj_compiler *c = chain->c;
	unsigned int pending = 1;

	while (pending) {
		struct part part = parts[--pending];
		bool halves = part.count >= tree_threshold(c) && !wraps(chain);
		unsigned int left = halves ? part.count / 2 : 0;
		const struct pj_interval *set = &chain->set[part.first + left];
		struct pj_block *rest = part.count > 1 ? new_test_block(c, miss) : miss, *fork;

		pj_seek_end(c, part.block);
		pj_connect(c, part.block->out, rest);
		branch_like(c, part.block, test_interval(c, chain->value, set), exit);
		if (halves) {
			fork = rest;
			rest = new_test_block(c, miss);
			parts[pending++] = (struct part){ new_test_block(c, miss), part.first,
							  left };
			pj_seek_end(c, fork);
			pj_set_args(fork->body.last,
				    pj_compare_imm(c, PJ_LT, chain->value, set->first), NULL, NULL);
			fork->body.last->op = PJ_BRANCH;
			pj_connect(c, &fork->out[0], parts[pending - 1].block);
			pj_connect(c, &fork->out[1], rest);
		}
		if (part.count > 1)
			parts[pending++] = (struct part){ rest, part.first + left + 1,
							  part.count - left - 1 };
	}
}

static void stay(struct pj_compiler *c, struct pj_edge *exit)
{
	pj_end_with_jump(c, exit->from, pj_other_edge(exit));
}

static bool merge_constants(struct chain *chain, struct pj_edge *exit)
{
	struct pj_compiler *c = chain->c;
	struct pj_block *root;
	struct pj_node *test;

	collect(chain, exit);
	if (chain->links < 2)
		return false;
	sort(chain->set, chain->intervals, sizeof(*chain->set), by_first, NULL);
	pj_seek_end(c, exit->from);
	test = test_at_once(chain);
	if (!test && chain->intervals == chain->links &&
	    (chain->intervals < tree_threshold(c) || wraps(chain)))
		return false;

	root = pj_split_edge(c, pj_other_edge(exit));
	if (test)
		branch_like(c, root, test, exit);
	else
		build_tree(chain, root, exit);
	for (unsigned int i = 0; i < chain->links; i++)
		stay(c, chain->exits[i]);
	return true;
}

static void leave_on(struct pj_compiler *c, struct pj_edge *exit, unsigned int cond,
		     struct pj_node *a, struct pj_node *b)
{
	struct pj_node *test = pj_compare(c, exit == exit->from->out ? cond : pj_invert(cond), a,
					  b);

	exit->from->body.last->arg[0] = test;
	c->reshaped = true;
}

static bool is_defined_in(const struct pj_node *n, const struct pj_edge *e)
{
	return n->block == e->from;
}

/* "a < b || a == b", and "a != 0 || b != 0". */
static bool merge_pair(struct pj_compiler *c, struct pj_edge *first)
{
	struct pj_edge *second = next_exit(first);
	unsigned int cond = cond_of(first), other = second ? cond_of(second) : 0;
	struct pj_node *a, *b;

	if (!cond || !other)
		return false;
	a = operand(first, 0);
	b = operand(first, 1);
	pj_seek_end(c, first->from);
	if (a == operand(second, 1))
		other = pj_mirror(other);
	if ((a == operand(second, 0) && b == operand(second, 1)) ||
	    (a == operand(second, 1) && b == operand(second, 0))) {
		if (!pj_is_equality(cond) && !pj_is_equality(other) && (cond ^ other) & PJ_SIGNED)
			return false;
		cond |= other;
		if ((cond & PJ_OUTCOMES) == PJ_OUTCOMES)
			return false;
		leave_on(c, first, pj_is_equality(cond) ? cond & PJ_OUTCOMES : cond, a, b);
	} else if (cond == PJ_NE && other == PJ_NE && pj_is(b, 0) && b == operand(second, 1) &&
		   !is_defined_in(operand(second, 0), second)) {
		leave_on(c, first, PJ_NE, pj_build(c, PJ_OR, a, operand(second, 0)), b);
	} else {
		return false;
	}
	stay(c, second);
	return true;
}

/* A bounds check that fails if "start + reach > limit"; @start may be NULL. */
struct bound {
	struct pj_node *start, *limit;
	s64 reach;
};

static bool match_bound(const struct pj_edge *fails, struct bound *bound)
{
	unsigned int cond = cond_of(fails), side = !!(cond & PJ_LT);
	struct pj_node *end;

	if (!cond || cond & PJ_SIGNED || pj_is_equality(cond))
		return false;
	end = operand(fails, side);
	bound->limit = operand(fails, !side);
	bound->start = pj_peel(end, &bound->reach);
	if (pj_is_const(end)) {
		bound->start = NULL;
		bound->reach = pj_signed_imm(end);
	}
	if (bound->reach < 0 || bound->reach > U16_MAX)
		return false;
	bound->reach += !!(cond & PJ_EQ);
	return !bound->start || bound->start->fact.umax <= pj_mask(end->bits) - bound->reach;
}

static struct pj_node *end_of(struct pj_compiler *c, const struct bound *bound)
{
	struct pj_node *reach = pj_const(c, bound->limit->bits, bound->reach);

	return bound->start ? pj_build(c, PJ_ADD, bound->start, reach) : reach;
}

static bool ignores(const struct pj_block *exit, const struct pj_block *b)
{
	unsigned int count = 0;
	struct pj_node *n, **arg;

	pj_for_body(n, exit) {
		pj_for_args(arg, n) {
			if ((*arg)->block == b || ++count > MAX_SCAN)
				return false;
		}
	}
	return true;
}

/* Could what lies beyond @e do without the values of @b? */
static bool is_independent(const struct pj_edge *e, const struct pj_block *b)
{
	struct pj_node *phi;

	pj_for_phis(phi, e->to) {
		if (pj_value(e, phi)->block == b)
			return false;
	}
	if (!e->to->out[0].to)
		return ignores(e->to, b);
	return !e->to->cold && e->to->in_count > 1 && !pj_dominates(b, e->to);
}

/* The same for the block that @e leaves, past the cold forks of earlier merges. */
static bool needs_nothing(const struct pj_edge *e)
{
	const struct pj_block *b = e->from;

	for (unsigned int i = 0; e->to->cold && e->to->out[1].to; i++, e = &e->to->out[1]) {
		if (i == MAX_LINKS || !is_independent(e->to->out, b))
			return false;
	}
	return is_independent(e, b);
}

/*
 * Two bounds checks in a row become the stricter one. When it fails, a cold
 * block finds out which of the two would have.
 */
static bool merge_bounds(struct pj_compiler *c, struct pj_edge *first)
{
	struct pj_block *next = quiet_successor(first), *cold;
	struct pj_edge *second;
	struct bound near, far;

	if (!next || !match_bound(first, &near))
		return false;
	second = &next->out[!match_bound(next->out, &far) || far.limit != near.limit];
	if (!match_bound(second, &far) || far.start != near.start || far.limit != near.limit ||
	    far.reach <= near.reach || !needs_nothing(second))
		return false;

	pj_seek_end(c, first->from);
	leave_on(c, first, PJ_GT, end_of(c, &far), far.limit);
	cold = pj_split_edge(c, first);
	cold->cold = true;
	pj_seek_end(c, cold);
	pj_set_args(cold->body.last, pj_compare(c, PJ_GT, end_of(c, &near), near.limit), NULL,
		    NULL);
	cold->body.last->op = PJ_BRANCH;
	pj_connect_like(c, &cold->out[1], second);
	stay(c, second);
	return true;
}

void pj_merge_branches(struct pj_compiler *c)
{
	struct chain *chain = pj_scratch(c, struct chain);
	struct pj_block *b;

	chain->c = c;
	pj_for_blocks(b, c) {
		for (unsigned int i = 0; i < 2 && b->out[1].to; i++) {
			if (!merge_constants(chain, &b->out[i]))
				merge_pair(c, &b->out[i]);
		}
	}
	pj_tidy(c);
	pj_for_blocks_reverse(b, c) {
		for (unsigned int i = 0; i < 2 && b->out[1].to; i++) {
			if (merge_bounds(c, &b->out[i]))
				break;
		}
	}
}
