// SPDX-License-Identifier: GPL-2.0
/*
 * Replaces branches around short blocks by conditional instructions, as far as
 * the CPU has them. Loads and stores are safe here, as they still run only when
 * their condition holds.
 *
 * Needs real instructions, with no jumps yet. Leaves the same, but a block may
 * now have a conditional return before its end.
 */
#include "backend.h"
#include "passes.h"

#define MAX_LENGTH	4

/* The condition under which control follows @e. */
static unsigned int condition_of(const struct pj_medge *e)
{
	return pj_cond_if(e->from->last->cond, pj_is_taken_edge(e));
}

/* Where @b goes without a branch, or NULL. */
static struct pj_mblock *jump_target(const struct pj_mblock *b)
{
	return pj_branch_of(b) ? NULL : b->out[0].to;
}

static bool can_predicate(const struct pj_mfunction *f, const struct pj_minsn *insn)
{
	if (insn->cond || insn->class == PJ_CLASS_CALL || insn->words > 1)
		return false;
	return f->cpu->predicates || insn->opcode == f->backend->ret;
}

/*
 * Sets *@waste to the average cost of the instructions that predicating the destination
 * of @e would issue in vain. Returns false if that block cannot be predicated.
 */
static bool find_waste(const struct pj_mfunction *f, const struct pj_medge *e, bool may_set_flags,
		       u32 *waste)
{
	const struct pj_minsn *end = pj_branch_of(e->to);
	unsigned int length = 0;

	for (const struct pj_minsn *insn = e->to->first; insn != end; insn = insn->next) {
		if (++length > MAX_LENGTH || !can_predicate(f, insn))
			return false;
		/* Whatever came after it would see the wrong flags. */
		if (insn->writes & PJ_FLAGS && (insn->next != end || !may_set_flags))
			return false;
	}
	/* An instruction whose condition fails costs as much as the simplest. */
	*waste = pj_weigh(length * pj_cost(f->cpu, PJ_CLASS_ALU),
			  PJ_CERTAIN - pj_edge_probability(e));
	return length;
}

/* What an instruction of @class costs on average, if it runs only when @e is taken. */
static u32 cost_along(const struct pj_mfunction *f, const struct pj_medge *e, enum pj_class class)
{
	return pj_weigh(pj_cost(f->cpu, class), pj_edge_probability(e));
}

/* Copies the destination of @e, predicated and without its branch, to before the branch of @e. */
static void add_predicated(struct pj_mfunction *f, const struct pj_medge *e)
{
	const struct pj_minsn *end = pj_branch_of(e->to);
	struct pj_minsn *branch = e->from->last;

	for (const struct pj_minsn *insn = e->to->first; insn != end; insn = insn->next) {
		struct pj_minsn *copy = pj_copy_minsn(f, insn);

		copy->cond = condition_of(e);
		copy->flags_reg = branch->flags_reg;
		copy->reads |= PJ_FLAGS;
		pj_insert_minsn(e->from, branch, copy);
	}
}

static void replace_branch(struct pj_mfunction *f, struct pj_mblock *b, struct pj_mblock *next)
{
	struct pj_mblock *first = b->out[0].to, *second = b->out[1].to;

	pj_drop_branch(b, next);
	pj_remove_if_unreachable(f, first);
	pj_remove_if_unreachable(f, second);
}

/* A conditional return is itself a branch, so all that it saves is one instruction. */
static bool try_exit(struct pj_mfunction *f, struct pj_medge *e)
{
	u32 waste;

	if (e->to->out[0].to || !find_waste(f, e, false, &waste) ||
	    waste > pj_cost(f->cpu, PJ_CLASS_ALU))
		return false;
	add_predicated(f, e);
	replace_branch(f, e->from, pj_sibling_edge(e)->to);
	return true;
}

static bool try_triangle(struct pj_mfunction *f, struct pj_medge *e)
{
	struct pj_mblock *join = pj_sibling_edge(e)->to;
	u32 waste;

	if (jump_target(e->to) != join || !find_waste(f, e, false, &waste) ||
	    waste > pj_cost(f->cpu, PJ_CLASS_BRANCH))
		return false;
	add_predicated(f, e);
	replace_branch(f, e->from, join);
	return true;
}

/* Predicating both sides saves the branch, and half of the time a jump. */
static bool try_diamond(struct pj_mfunction *f, struct pj_medge *e, u32 waste)
{
	u32 saved = pj_cost(f->cpu, PJ_CLASS_BRANCH) + pj_cost(f->cpu, PJ_CLASS_JUMP) / 2, more;
	struct pj_mblock *join = jump_target(e->to);
	struct pj_medge *other = pj_sibling_edge(e);

	if (jump_target(other->to) != join || !find_waste(f, other, false, &more) ||
	    waste + more > saved)
		return false;
	add_predicated(f, e);
	add_predicated(f, other);
	replace_branch(f, e->from, join);
	return true;
}

/*
 * One side of a diamond, or any short block that ends in a jump: it becomes
 * conditional, and the branch goes straight to where it jumped.
 */
static bool try_side(struct pj_mfunction *f, struct pj_medge *e)
{
	struct pj_mblock *side = e->to, *join = jump_target(side);
	u32 waste;

	if (!join || join == side || !find_waste(f, e, false, &waste))
		return false;
	if (try_diamond(f, e, waste))
		return true;
	if (waste > cost_along(f, e, PJ_CLASS_JUMP) || join->in_count < 2)
		return false;
	add_predicated(f, e);
	pj_point_edge(e, join);
	pj_remove_if_unreachable(f, side);
	return true;
}

/*
 * Merges two branches to one block. The second compare runs only if the first
 * branch would not be taken. Otherwise the old flags must take the second branch.
 */
static bool try_chain(struct pj_mfunction *f, struct pj_medge *e)
{
	struct pj_medge *leave = pj_sibling_edge(e), *again, *onward, *first;
	struct pj_mblock *second = e->to;
	u32 waste;

	if (!pj_branch_of(second) || second->in_count > 1 || second == e->from)
		return false;
	again = second->out[0].to == leave->to ? &second->out[0] : &second->out[1];
	onward = pj_sibling_edge(again);
	if (again->to != leave->to || !find_waste(f, e, true, &waste) ||
	    waste > cost_along(f, e, PJ_CLASS_ALU) ||
	    !f->backend->implies(condition_of(leave), condition_of(again)))
		return false;
	add_predicated(f, e);
	/* The edge of the second block that out[0] of this one now stands for */
	first = pj_is_taken_edge(e) ? onward : again;
	e->from->last->cond = condition_of(first);
	e->from->probability = pj_edge_probability(first);
	pj_point_edge(e, onward->to);
	pj_remove_if_unreachable(f, second);
	return true;
}

static bool improve(struct pj_mfunction *f, struct pj_mblock *b)
{
	static bool (*const patterns[])(struct pj_mfunction *f, struct pj_medge *e) = {
		try_exit, try_triangle, try_chain, try_side,
	};
	unsigned int count = f->cpu->predicates ? ARRAY_SIZE(patterns) : 1;

	if (!pj_branch_of(b))
		return pj_merge_successor(f, b);
	if (b->out[0].to == b->out[1].to)
		return false;
	for (unsigned int i = 0; i < count; i++) {
		if (patterns[i](f, &b->out[0]) || patterns[i](f, &b->out[1]))
			return true;
	}
	return false;
}

void pj_predicate(struct pj_mfunction *f)
{
	if (!f->cpu->conditional_returns)
		return;
	pj_for_mblocks(b, f) {
		while (improve(f, b) && pj_work(f->c, 1))
			;
	}
}
