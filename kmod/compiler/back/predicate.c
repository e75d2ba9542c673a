// SPDX-License-Identifier: GPL-2.0
/*
 * Replaces branches around short blocks by conditional instructions, as far as
 * the CPU has them: anything on ARM, returns on PowerPC. Loads and stores are
 * safe here, as they still run only when their condition holds.
 */
#include "backend.h"
#include "passes.h"

#define MAX_WORDS	4

/* Costs are in instructions, scaled like chances. */
#define INSTRUCTION	PJ_CERTAIN
#define BRANCH		(INSTRUCTION * 3 / 2)

/* The branch that is taken when control follows @e. */
static u32 branch_along(struct pj_compiler *c, const struct pj_edge *e)
{
	u32 bits = e->from->branch->bits;

	return pj_is_true_edge(e) ? bits : c->backend->invert(bits);
}

/* Where @b goes without a branch, or NULL. */
static struct pj_block *jump_target(const struct pj_block *b)
{
	return b->branch ? NULL : b->out[0].to;
}

/* The length of @e's destination if all of it can depend on the flags; else 0. */
static unsigned int predicable(struct pj_compiler *c, const struct pj_edge *e, bool may_end_setting)
{
	unsigned int count = 0;
	const struct pj_word *w;

	pj_for_words(w, e->to) {
		if (++count > MAX_WORDS || w->traits & PJ_CALLS ||
		    !c->backend->conditional(w->bits, branch_along(c, e)))
			return 0;
		/* Whatever came after it would see the wrong flags. */
		if (w->traits & PJ_SETS_FLAGS && (w->next || !may_end_setting))
			return 0;
	}
	return count;
}

/* Appends a conditional copy of @e's destination to the block that it leaves. */
static void absorb(struct pj_compiler *c, const struct pj_edge *e)
{
	const struct pj_word *w;

	pj_for_words(w, e->to) {
		struct pj_word *copy = pj_copy_word(c, w);

		copy->bits = c->backend->conditional(w->bits, branch_along(c, e));
		copy->traits |= PJ_CONDITIONAL;
		pj_link_word(e->from, e->from->last_word, copy);
	}
}

/* Unhooks a block that nothing leads to any more. */
static void discard(struct pj_compiler *c, struct pj_block *b)
{
	if (b->in_count)
		return;
	b->branch = NULL;
	pj_connect(c, &b->out[0], NULL);
	pj_connect(c, &b->out[1], NULL);
}

static void continue_at(struct pj_compiler *c, struct pj_block *b, struct pj_block *next)
{
	struct pj_block *first = b->out[0].to, *second = b->out[1].to;

	b->branch = NULL;
	pj_connect(c, &b->out[0], next);
	pj_connect(c, &b->out[1], NULL);
	discard(c, first);
	discard(c, second);
}

/* The instructions that predicating @e's destination wastes when @e is not taken. */
static u32 waste(const struct pj_edge *e, unsigned int length)
{
	return length * (PJ_CERTAIN - pj_edge_chance(e));
}

static bool try_exit(struct pj_compiler *c, struct pj_edge *e)
{
	unsigned int length = e->to->out[0].to ? 0 : predicable(c, e, false);

	if (!length || waste(e, length) > INSTRUCTION)
		return false;
	absorb(c, e);
	continue_at(c, e->from, pj_other_edge(e)->to);
	return true;
}

static bool try_triangle(struct pj_compiler *c, struct pj_edge *e)
{
	struct pj_block *join = pj_other_edge(e)->to;
	unsigned int length = jump_target(e->to) == join ? predicable(c, e, false) : 0;

	if (!length || waste(e, length) > BRANCH)
		return false;
	absorb(c, e);
	continue_at(c, e->from, join);
	return true;
}

/* Predicating both arms saves the branch, and half of the time a jump. */
static bool try_diamond(struct pj_compiler *c, struct pj_edge *e, unsigned int length)
{
	struct pj_block *join = jump_target(e->to);
	struct pj_edge *other = pj_other_edge(e);
	unsigned int other_length;

	other_length = jump_target(other->to) == join ? predicable(c, other, false) : 0;
	if (!other_length ||
	    waste(e, length) + waste(other, other_length) > BRANCH + INSTRUCTION / 2)
		return false;
	absorb(c, e);
	absorb(c, other);
	continue_at(c, e->from, join);
	return true;
}

/*
 * One arm of a diamond, or any short block that ends in a jump: its words
 * become conditional, and the branch goes straight to where it jumped.
 */
static bool try_arm(struct pj_compiler *c, struct pj_edge *e)
{
	struct pj_block *arm = e->to, *join = jump_target(arm);
	unsigned int length = join && join != arm ? predicable(c, e, false) : 0;

	if (!length)
		return false;
	if (try_diamond(c, e, length))
		return true;
	if (waste(e, length) > pj_edge_chance(e) || join->in_count < 2)
		return false;
	absorb(c, e);
	pj_connect(c, e, join);
	discard(c, arm);
	return true;
}

/*
 * Two branches to one place: the second compare runs only if the first branch
 * would not be taken, and otherwise leaves flags that take the second as well.
 */
static bool try_chain(struct pj_compiler *c, struct pj_edge *e)
{
	struct pj_edge *leave = pj_other_edge(e), *again, *onward, *first;
	struct pj_block *link = e->to;
	unsigned int length;

	if (!link->branch || link->in_count > 1 || link == e->from)
		return false;
	again = link->out[0].to == leave->to ? &link->out[0] : &link->out[1];
	onward = pj_other_edge(again);
	length = predicable(c, e, true);
	if (!length || again->to != leave->to || waste(e, length) > pj_edge_chance(e) ||
	    !c->backend->implies(branch_along(c, leave), branch_along(c, again)))
		return false;
	absorb(c, e);
	/* The link's edge that the first edge of this block now stands for */
	first = pj_is_true_edge(e) ? onward : again;
	e->from->branch->bits = branch_along(c, first);
	e->from->chance = pj_edge_chance(first);
	pj_connect(c, e, onward->to);
	discard(c, link);
	return true;
}

static bool improve(struct pj_compiler *c, struct pj_block *b)
{
	static bool (*const patterns[])(struct pj_compiler *c, struct pj_edge *e) = {
		try_exit, try_triangle, try_chain, try_arm,
	};

	if (!b->branch)
		return pj_join_words(c, b);
	if (b->out[0].to == b->out[1].to)
		return false;
	for (unsigned int i = 0; i < ARRAY_SIZE(patterns); i++) {
		if (patterns[i](c, &b->out[0]) || patterns[i](c, &b->out[1]))
			return true;
	}
	return false;
}

void pj_predicate(struct pj_compiler *c)
{
	struct pj_block *b;

	if (!c->backend->conditional)
		return;
	pj_for_blocks(b, c) {
		while (improve(c, b) && pj_work(c, 1))
			;
	}
}
