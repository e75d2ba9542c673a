// SPDX-License-Identifier: GPL-2.0
/*
 * The order of a chain's links does not matter, so all its tests of one value against
 * constants form a set, as in a switch. Membership is then tested by ranges, a bit mask or
 * a binary search, whichever is cheapest.
 */
#include "chain.h"

#define MAX_PARTS 8		/* subtrees that wait to be built */

struct pj_chain {
	struct pj_compiler *c;
	struct pj_node *value;
	struct pj_edge *exits[PJ_MAX_LINKS];	/* of the links that test the value */
	struct pj_interval set[PJ_MAX_LINKS];
	unsigned int links, intervals;
};

/* One chain serves for all of a pass. */
struct pj_chain *pj_new_chain(struct pj_compiler *c)
{
	struct pj_chain *chain = pj_scratch(c, struct pj_chain);

	chain->c = c;
	return chain;
}

/* The value that decides on @exit, if that is by its compare with a constant; else NULL. */
static struct pj_node *tested_value(const struct pj_edge *exit, s64 *offset)
{
	if (!pj_exit_cond(exit) || !pj_is_const(pj_exit_operand(exit, 1)))
		return NULL;
	return pj_split_offset(pj_exit_operand(exit, 0), offset);
}

static void add_interval(struct pj_chain *chain, struct pj_interval added)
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

static void add_link(struct pj_chain *chain, struct pj_edge *exit, s64 offset)
{
	const struct pj_node *limit = pj_exit_operand(exit, 1);
	struct pj_interval set;

	if (!pj_interval_of(pj_exit_cond(exit), limit->bits, limit->imm, &set))
		return;
	set.first = (set.first - offset) & pj_ones(limit->bits);
	chain->exits[chain->links++] = exit;
	add_interval(chain, set);
}

static void collect(struct pj_chain *chain, struct pj_edge *exit)
{
	s64 offset;

	chain->links = 0;
	chain->intervals = 0;
	chain->value = tested_value(exit, &offset);
	if (!chain->value)
		return;
	for (unsigned int i = 0; exit && i < PJ_MAX_LINKS; i++, exit = pj_next_exit(exit)) {
		if (tested_value(exit, &offset) == chain->value)
			add_link(chain, exit, offset);
	}
}

static struct pj_node *test_interval(struct pj_compiler *c, struct pj_node *value,
				     const struct pj_interval *set)
{
	u64 mask = pj_ones(value->bits), last = (set->first + set->span) & mask;

	if (!set->span)
		return pj_compare_imm(c, PJ_EQ, value, set->first);
	if (set->span == mask - 1)
		return pj_compare_imm(c, PJ_NE, value, set->first - 1);
	if (last == mask)
		return pj_compare_imm(c, PJ_GE, value, set->first);
	if (last == mask >> 1)
		return pj_compare_imm(c, PJ_GE | PJ_SIGNED, value, set->first);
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
static u64 last_of(const struct pj_chain *chain)
{
	const struct pj_interval *top = &chain->set[chain->intervals - 1];

	return (top->first + top->span) & pj_mask(chain->value->bits);
}

static bool wraps(const struct pj_chain *chain)
{
	return last_of(chain) < chain->set[chain->intervals - 1].first;
}

/* If the set is two small values that differ in one bit, that bit; else 0. */
static u64 differing_bit(const struct pj_chain *chain)
{
	const struct pj_interval *set = chain->set;
	u64 difference;

	if (chain->intervals != 2 || set[0].span || set[1].span || set[1].first > 0xff)
		return 0;
	difference = set[0].first ^ set[1].first;
	return hweight64(difference) == 1 ? difference : 0;
}

static bool should_use_mask(const struct pj_chain *chain)
{
	unsigned int least_intervals = chain->c->cpu.predicates ? 6 : 4;

	return chain->intervals >= least_intervals && !wraps(chain) &&
	       last_of(chain) - chain->set->first < 32;
}

/* "mask >> index & (index < 32)", where the mask has a bit for each member. */
static struct pj_node *test_by_mask(const struct pj_chain *chain)
{
	const struct pj_interval *set = chain->set;
	struct pj_node *index, *count, *bits, *in_reach;
	struct pj_compiler *c = chain->c;
	u32 mask = 0;

	for (unsigned int i = 0; i < chain->intervals; i++)
		mask |= pj_mask(set[i].span + 1) << (set[i].first - set->first);
	index = pj_build_imm(c, PJ_SUB, chain->value, set->first);
	count = pj_build_imm(c, PJ_AND, pj_resize(c, index, 32), 31);
	bits = pj_build(c, PJ_SHR, pj_const(c, 32, mask), count);
	in_reach = pj_compare_imm(c, PJ_LT, index, 32);
	return pj_compare_imm(c, PJ_NE, pj_build(c, PJ_AND, bits, in_reach), 0);
}

/* One test for the whole set, or NULL if none pays. */
static struct pj_node *single_test(const struct pj_chain *chain)
{
	struct pj_compiler *c = chain->c;
	u64 bit = differing_bit(chain);

	if (chain->intervals == 1)
		return test_interval(c, chain->value, chain->set);
	if (bit)
		return pj_compare_imm(c, PJ_EQ, pj_build_imm(c, PJ_OR, chain->value, bit),
				      chain->set[1].first);
	return should_use_mask(chain) ? test_by_mask(chain) : NULL;
}

static struct pj_block *new_test_block(struct pj_compiler *c, struct pj_block *next)
{
	struct pj_block *b = pj_new_jump_block(c, c->builder.insn);

	pj_connect(c, b->out, next);
	return b;
}

/* @b jumps to a block without phis. Makes it branch like @exit instead if @test holds. */
static void branch_like(struct pj_compiler *c, struct pj_block *b, struct pj_node *test,
			const struct pj_edge *exit)
{
	pj_connect(c, &b->out[1], b->out[0].to);
	pj_connect_like(c, &b->out[0], exit);
	pj_end_with(c, b, PJ_BRANCH, test);
}

/* Is a binary search of @count intervals cheaper than trying each? */
static bool should_bisect(const struct pj_chain *chain, unsigned int count)
{
	unsigned int least_intervals = chain->c->cpu.predicates ? 7 : 6;

	return count >= least_intervals && !wraps(chain);
}

static void branch_on_pivot(const struct pj_chain *chain, struct pj_block *b, u64 pivot,
			    struct pj_block *below, struct pj_block *above)
{
	struct pj_compiler *c = chain->c;

	pj_seek_end(c, b);
	pj_end_with(c, b, PJ_BRANCH, pj_compare_imm(c, PJ_LT, chain->value, pivot));
	pj_connect(c, &b->out[0], below);
	pj_connect(c, &b->out[1], above);
}

/* Tests the set from @root on. A hit leaves like @exit, a miss goes where @root jumps. */
static void build_tree(struct pj_chain *chain, struct pj_block *root, const struct pj_edge *exit)
{
	struct part {
		struct pj_block *block;
		u8 first, count;
	} parts[MAX_PARTS] = { { root, 0, chain->intervals } };
	struct pj_block *miss = root->out[0].to;
	struct pj_compiler *c = chain->c;
	unsigned int pending = 1;

	while (pending) {
		struct part part = parts[--pending];
		/* The block tests one interval: the middle one, or else the first. */
		unsigned int below = should_bisect(chain, part.count) ? part.count / 2 : 0;
		unsigned int at = part.first + below, above = part.count - below - 1;
		struct pj_block *rest = above ? new_test_block(c, miss) : miss;

		pj_seek_end(c, part.block);
		pj_connect(c, part.block->out, rest);
		branch_like(c, part.block, test_interval(c, chain->value, &chain->set[at]), exit);
		if (below) {
			struct pj_block *upper = new_test_block(c, miss);
			struct pj_block *lower = new_test_block(c, miss);

			branch_on_pivot(chain, rest, chain->set[at].first, lower, upper);
			parts[pending++] = (struct part){ lower, part.first, below };
			rest = upper;
		}
		if (above)
			parts[pending++] = (struct part){ rest, at + 1, above };
	}
}

bool pj_merge_set(struct pj_chain *chain, struct pj_edge *exit)
{
	struct pj_compiler *c = chain->c;
	struct pj_block *root;
	struct pj_node *test;

	collect(chain, exit);
	if (chain->links < 2 || chain->exits[0] != exit)
		return false;
	sort(chain->set, chain->intervals, sizeof(*chain->set), by_first, NULL);
	pj_seek_end(c, exit->from);
	test = single_test(chain);
	if (!test && chain->intervals == chain->links && !should_bisect(chain, chain->intervals))
		return false;

	root = pj_split_edge(c, pj_other_edge(exit));
	if (test)
		branch_like(c, root, test, exit);
	else
		build_tree(chain, root, exit);
	for (unsigned int i = 0; i < chain->links; i++)
		pj_remove_exit(c, chain->exits[i]);
	return true;
}
