// SPDX-License-Identifier: GPL-2.0
/*
 * Prove or meter: after this pass the program cannot run without bound. It
 * uses the turn counts that "verify" has just left in the loop headers.
 *
 * A loop runs free if its worst case fits an allowance. Every other cycle
 * passes a block that takes the cost of one turn from a budget.
 */
#include "passes.h"

/* For the short loops within each turn of a metered one. */
#define INNER_ALLOWANCE	1024

#define OVER_BUDGET	(PJ_LOOP_BUDGET + 1ULL)

/* Of a loop, as its loop->data, or of the whole program. In bytecode instructions. */
struct cost {
	u64 inner;			/* the worst case of its inner loops, in one turn */
	u64 worst;
	u32 allowance;			/* left for inner loops */
	bool metered;
};

static struct cost *cost_of(struct pj_loop *loop, struct cost *program)
{
	return loop ? loop->data : program;
}

/* Saturates at OVER_BUDGET, so that nested loops cannot overflow. */
static u64 worst_case(const struct pj_block *header, const struct cost *cost)
{
	u64 turn = min_t(u64, header->loop->length + 1 + cost->inner, OVER_BUDGET);

	if (cost->metered)
		return OVER_BUDGET;
	return min_t(u64, (header->max_turns + 1ULL) * turn, OVER_BUDGET);
}

static void find_worst_cases(struct pj_compiler *c, struct cost *program)
{
	struct pj_block *b;

	pj_for_blocks(b, c) {
		if (pj_is_header(b))
			b->loop->data = pj_scratch(c, struct cost);
	}
	pj_for_blocks_reverse(b, c) {
		struct cost *cost = cost_of(b->loop, program);

		/* A cycle that is not a natural loop could run any part of the program again. */
		if (b->irreducible) {
			cost->metered = true;
			program->metered = true;
		}
		if (!pj_is_header(b))
			continue;
		cost->worst = worst_case(b, cost);
		cost_of(b->loop->parent, program)->inner += cost->worst;
	}
}

static unsigned int choose_metered(struct pj_compiler *c, struct cost *program)
{
	unsigned int count = 0;
	struct pj_block *b;

	program->allowance = program->metered ? INNER_ALLOWANCE : PJ_LOOP_BUDGET;
	pj_for_blocks(b, c) {
		if (pj_is_header(b)) {
			struct cost *outer = cost_of(b->loop->parent, program);
			struct cost *cost = b->loop->data;

			cost->metered = cost->worst > outer->allowance;
			cost->allowance = cost->metered ? INNER_ALLOWANCE : cost->inner;
			if (!cost->metered)
				outer->allowance -= cost->worst;
		}
		if (b->irreducible || (pj_is_header(b) && cost_of(b->loop, program)->metered))
			count++;
	}
	return count;
}

/* What passing @b takes from the budget. */
static u32 toll(struct pj_compiler *c, const struct pj_block *b, struct cost *program)
{
	const struct cost *cost = cost_of(b->loop, program);

	if (b->irreducible)
		return c->length + INNER_ALLOWANCE;
	if (!pj_is_header(b) || !cost->metered)
		return 0;
	return max(b->loop->length, 1U) + INNER_ALLOWANCE - cost->allowance;
}

/* Takes @amount from @budget at the start of @b. Returns what is left. */
static struct pj_node *charge(struct pj_compiler *c, struct pj_block *b, struct pj_node *budget,
			      u32 amount)
{
	pj_seek(c, b->body.first);
	budget = pj_build_imm(c, PJ_SUB, budget, amount);
	pj_guard(c, pj_compare_imm(c, PJ_LT | PJ_SIGNED, budget, 0), PJ_FAULT_BUDGET);
	return budget;
}

static struct pj_node *initial_budget(struct pj_compiler *c)
{
	struct pj_node *argument;

	if (!c->request->takes_budget)
		return pj_const(c, 32, PJ_LOOP_BUDGET);
	argument = pj_argument(c, pj_fault_argument(c) + 1);
	pj_seek_end(c, c->entry);
	return pj_resize(c, argument, 32);
}

void pj_meter(struct pj_compiler *c)
{
	struct pj_variables budget = { .c = c, .count = 1 };
	struct cost program = {};
	struct pj_block *b;

	if (!c->has_loops)
		return;
	find_worst_cases(c, &program);
	c->image->metered_loops = choose_metered(c, &program);
	if (!c->image->metered_loops)
		return;
	c->uncounted = true;
	pj_for_blocks(b, c) {
		u32 amount = toll(c, b, &program);

		pj_variables_enter(&budget, b);
		if (b == c->entry)
			*budget.now = initial_budget(c);
		if (amount)
			*budget.now = charge(c, b, *budget.now, amount);
		pj_variables_leave(&budget, b);
	}
}
