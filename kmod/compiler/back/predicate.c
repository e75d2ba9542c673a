// SPDX-License-Identifier: GPL-2.0
/*
 * Replaces branches around short blocks by conditional instructions, as far as
 * the CPU has them: anything on ARM, returns on PowerPC. Loads and stores are
 * safe here, as they still run only when their condition holds.
 */
#include "backend.h"
#include "passes.h"

#define MAX_WORDS	4

/* What a branch costs beyond its own instruction, as a share of one. */
#define BRANCH_PENALTY	(PJ_CERTAIN / 2)

static u32 branch_along(struct pj_compiler *c, const struct pj_edge *e)
{
	return e == e->from->out ? e->from->branch->bits :
				   c->backend->invert(e->from->branch->bits);
}

static u32 chance_of(const struct pj_edge *e)
{
	return e == e->from->out ? e->from->chance : PJ_CERTAIN - e->from->chance;
}

/* The length of @e's destination if all of it can depend on the flags; else 0. */
static unsigned int predicable(struct pj_compiler *c, const struct pj_edge *e, bool may_end_setting)
{
	unsigned int count = 0;
	const struct pj_word *w;

	pj_for_words(w, e->to) {
		if (++count > MAX_WORDS || w->traits & PJ_CALLS ||
		    !c->backend->conditional(w->bits, branch_along(c, e)) ||
		    (w->traits & PJ_SETS_FLAGS && (w->next || !may_end_setting)))
			return 0;
	}
	return count;
}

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
	return length * (PJ_CERTAIN - chance_of(e));
}

static bool try_exit(struct pj_compiler *c, struct pj_edge *e)
{
	unsigned int length = e->to->out[0].to ? 0 : predicable(c, e, false);

	if (!length || waste(e, length) > PJ_CERTAIN)
		return false;
	absorb(c, e);
	continue_at(c, e->from, pj_other_edge(e)->to);
	return true;
}

static bool try_triangle(struct pj_compiler *c, struct pj_edge *e)
{
	struct pj_block *join = pj_other_edge(e)->to;
	unsigned int length = e->to->branch || e->to->out[0].to != join ? 0 :
									  predicable(c, e, false);

	if (!length || waste(e, length) > PJ_CERTAIN + BRANCH_PENALTY)
		return false;
	absorb(c, e);
	continue_at(c, e->from, join);
	return true;
}

/*
 * One arm of a diamond, or any short block that ends in a jump: its words
 * become conditional, and the branch goes straight to where it jumped.
 */
static bool try_arm(struct pj_compiler *c, struct pj_edge *e)
{
	struct pj_block *arm = e->to, *join = arm->out[0].to;
	struct pj_edge *other = pj_other_edge(e);
	unsigned int length = arm->branch || !join || join == arm ? 0 : predicable(c, e, false);
	unsigned int other_length = 0;

	if (!length)
		return false;
	if (!other->to->branch && other->to->out[0].to == join)
		other_length = predicable(c, other, false);
	if (other_length && waste(e, length) + waste(other, other_length) <=
			    PJ_CERTAIN + PJ_CERTAIN / 2 + BRANCH_PENALTY) {
		absorb(c, e);
		absorb(c, other);
		continue_at(c, e->from, join);
		return true;
	}
	if (waste(e, length) > chance_of(e) || join->in_count < 2)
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
	struct pj_edge *leave = pj_other_edge(e), *again;
	struct pj_block *link = e->to;
	unsigned int length;

	if (!link->branch || link->in_count > 1 || link == e->from)
		return false;
	again = &link->out[link->out[0].to != leave->to];
	length = predicable(c, e, true);
	if (!length || again->to != leave->to || waste(e, length) > chance_of(e) ||
	    !c->backend->implies(branch_along(c, leave), branch_along(c, again)))
		return false;
	absorb(c, e);
	e->from->branch->bits = branch_along(c, e == e->from->out ? pj_other_edge(again) : again);
	pj_connect(c, e, pj_other_edge(again)->to);
	e->from->chance = e == e->from->out ? chance_of(pj_other_edge(again)) : chance_of(again);
	discard(c, link);
	return true;
}

static void join(struct pj_compiler *c, struct pj_block *b)
{
	struct pj_block *next = b->out[0].to;

	while (next->first_word) {
		struct pj_word *w = next->first_word;

		pj_unlink_word(next, w);
		pj_link_word(b, b->last_word, w);
		c->work++;
	}
	b->branch = next->branch;
	b->chance = next->chance;
	next->branch = NULL;
	pj_take_edges(c, b, next);
}

static bool improve(struct pj_compiler *c, struct pj_block *b)
{
	static bool (*const patterns[])(struct pj_compiler *c, struct pj_edge *e) = {
		try_exit, try_triangle, try_chain, try_arm,
	};
	struct pj_block *next = b->out[0].to;

	if (!b->branch) {
		if (!next || next->in_count > 1 || next == b || next == c->twin)
			return false;
		join(c, b);
		return true;
	}
	for (unsigned int i = 0; i < ARRAY_SIZE(patterns) && next != b->out[1].to; i++) {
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
